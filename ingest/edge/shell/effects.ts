// The files and hosts that one program's arguments name.
import { hasFlag, type Reading } from "./arguments.js";
import { braces } from "./braces.js";
import type { Change } from "./changes.js";
import { patchedFiles } from "./patch.js";
import { type Access, type Input, isKnown, unknown } from "./step.js";
import type { Role } from "./vocabulary/program.js";
import { pathIn, type World } from "./world.js";

export interface Effects {
  readonly accesses: Access[];
  readonly hosts: string[];
  readonly changes: Change[];
}

const remotePlace = /^(?:[a-z][a-z0-9+.-]*:\/\/|[^/\s:]+:)/i;

export function effectsOf(reading: Reading, world: World, input: Input): Effects {
  const { use, values } = reading;
  const effects: Effects = { accesses: [], hosts: [], changes: [] };
  const fetched = (word: string): void =>
    void effects.changes.push({ type: "written", path: pathIn(world, word), text: unknown });
  const touch = (mode: Access["mode"], word: string, deep = use.deep ?? false): void => {
    if (word === "" || word === "-") return;
    const path = pathIn(world, word);
    effects.accesses.push({ mode, path, deep, ...(mode === "read" && use.contentless && { contentless: true }) });
    if (mode === "write" && use.makes) effects.changes.push({ type: "made", path });
    if (mode === "write" && use.fetches) fetched(word);
  };
  const apply = (role: Role, word: string): void => {
    if (role === "read" || role === "write" || role === "delete")
      touch(role, word, role === "write" && use.operands !== "write" ? false : undefined);
    if (role === "edit") for (const mode of ["read", "write"] as const) touch(mode, word);
    if (role === "glob" && !word.startsWith("!")) for (const name of braces(word)) touch("read", name, false);
    // git names a file at a revision as REVISION:PATH.
    if (role === "read" && reading.name.startsWith("git ") && word.includes(":"))
      touch("read", word.slice(word.indexOf(":") + 1));
    if (role === "upload") touch("read", /^(?:[^=@]*=?)?[@<]([^;]*)/.exec(word)?.[1] ?? "");
    // A container can read what is mounted into it. A bare name is a volume.
    if (role === "mount") touch("read", /(?:^|\b(?:source|src)=)([~./][^:,]*)/.exec(word)?.[1] ?? "", true);
    if (role === "server" || role === "database") effects.hosts.push(...serversIn(role, word).map(hostOf));
    if (role === "host" && use.fetches) {
      const folder = values.find(({ flag }) => /^(-P|--directory-prefix|--output-dir)$/.test(flag))?.value;
      if (folder !== undefined || use.writesHere)
        fetched(
          `${folder ?? "."}/${word
            .replace(/[?#].*/s, "")
            .split("/")
            .at(-1)}`,
        );
    }
    if ((role === "host" || role === "url") && /^file:/i.test(word))
      touch("read", word.replace(/^file:(\/\/(localhost)?)?/i, ""));
    else if (
      role === "host" ||
      (role === "url" && /:\/\/|^[^/@]*@[^/:]*:/.test(word)) ||
      (role === "read" && /^https?:\/\//i.test(word))
    )
      effects.hosts.push(hostOf(word));
  };

  for (const { role, value } of values) apply(role, value);
  if (use.takesPatch) {
    const patch = reading.operands[0] ?? (typeof input === "string" ? input : unknown);
    for (const path of patch.startsWith(unknown) ? [unknown] : patchedFiles(patch)) touch("write", path);
  }
  if (use.writesHere) touch("write", ".", false);
  // BSD sed takes an empty suffix after -i.
  const operands = reading.operands.filter((operand) => operand !== "" || reading.name !== "sed");
  if (use.first && !hasFlag(reading, use.first.unless)) apply(use.first.role, operands.shift() ?? "");
  if (operands.length === 0 && use.fallback) operands.push(use.fallback);

  const kind = use.operands ?? "read";
  if (kind === "copy" || kind === "move" || kind === "link") {
    const folder = values.find(({ role }) => role === "write")?.value;
    const destination = folder ?? (operands.length > 1 ? operands.pop() : ".") ?? ".";
    const isRemote = (word: string): boolean => ["scp", "rsync"].includes(reading.name) && remotePlace.test(word);
    effects.hosts.push(...[...operands, destination].filter(isRemote).map(hostOf));
    if (!isRemote(destination)) touch(use.mirrors ? "delete" : "write", destination, false);
    for (const source of operands) {
      if (!isRemote(source)) touch("read", source);
      if (kind === "move") touch("write", source);
      // The destination may be a folder, and then the source lands inside it under its own name.
      const name = source.split(/[/:]/).findLast(Boolean) ?? "";
      const inside = `${destination}/${name}`;
      if (!isRemote(destination) && isKnown(name) && !/^\.*$/.test(name)) touch("write", inside);
      const type = ({ link: "linked", move: "moved", copy: "copied" } as const)[kind];
      for (const path of [destination, inside])
        effects.changes.push({ type, path: pathIn(world, path), source: pathIn(world, source) });
    }
  } else if (kind === "filter") {
    for (const [place, operand] of operands.entries()) apply(place === 0 ? "read" : "write", operand);
  } else if (kind !== "command") for (const operand of operands) apply(kind === "script" ? "read" : kind, operand);
  return effects;
}

/** A connection string can name several servers, before its path or as `host=` settings. */
function serversIn(role: "server" | "database", word: string): string[] {
  const inUrl = /^[a-z][a-z0-9+.-]*:\/\/(?:[^/?#]*@)?([^/?#]*)/i.exec(word)?.[1];
  const settings = [...word.matchAll(/(?:^|[\s?&])host(?:addr)? ?= ?'?([^\s&']*)/g)].map(([, value = ""]) => value);
  const lists = [inUrl ?? (role === "server" ? word : ""), ...settings];
  return lists.flatMap((list) => list.split(",")).filter((server) => /^[^/:]/.test(server));
}

/** The host of a URL, of `user@host:path`, or of a bare name. */
export function hostOf(place: string): string {
  const authority = /^(?:[a-z][a-z0-9+.-]*:\/\/)?([^/?#]*)/i.exec(place)?.[1] ?? "";
  // Programs disagree on where a backslash ends the host.
  if (!isKnown(authority) || authority.length > 1024 || authority.includes("\\")) return unknown;
  return authority
    .replace(/^.*@/s, "")
    .replace(/:[^\]]*$/, "")
    .replace(/\.$/, "")
    .toLowerCase();
}
