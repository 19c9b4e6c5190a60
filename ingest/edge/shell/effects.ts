// The files and hosts that one program's arguments name.
import { hasFlag, type Reading } from "./arguments.js";
import { type Access, isKnown, unknown } from "./step.js";
import type { Role } from "./vocabulary/program.js";
import { pathIn, type World } from "./world.js";

export interface Effects {
  readonly accesses: Access[];
  readonly hosts: string[];
  /** Each link that it makes, and where that leads. */
  readonly links: [string, string][];
}

const remotePlace = /^(?:[a-z][a-z0-9+.-]*:\/\/|[^/\s:]+:)/i;

export function effectsOf(reading: Reading, world: World): Effects {
  const { use, values } = reading;
  const effects: Effects = { accesses: [], hosts: [], links: [] };
  const touch = (mode: Access["mode"], word: string, deep = use.deep ?? false): void => {
    if (word !== "" && word !== "-") effects.accesses.push({ mode, path: pathIn(world, word), deep });
  };
  const apply = (role: Role, word: string): void => {
    if (role === "read" || role === "write" || role === "delete")
      touch(role, word, role === "write" && use.operands !== "write" ? false : undefined);
    // git names a file at a revision as REVISION:PATH.
    if (role === "read" && reading.name.startsWith("git ") && word.includes(":"))
      touch("read", word.slice(word.indexOf(":") + 1));
    if (role === "upload") touch("read", /^(?:[^=@]*=?)?[@<]([^;]*)/.exec(word)?.[1] ?? "");
    if (role === "code") for (const path of pathsInCode(word)) touch("read", path);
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
    if (!isRemote(destination)) touch("write", destination, false);
    for (const source of operands) {
      if (!isRemote(source)) touch("read", source);
      if (kind === "move") touch("write", source);
      // The destination may be a folder, and then the source lands inside it under its own name.
      const name = source.split(/[/:]/).findLast(Boolean) ?? "";
      const inside = `${destination}/${name}`;
      if (!isRemote(destination) && isKnown(name) && !/^\.*$/.test(name)) touch("write", inside);
      if (kind === "link")
        effects.links.push(
          [pathIn(world, destination), pathIn(world, source)],
          [pathIn(world, inside), pathIn(world, source)],
        );
    }
  } else if (kind === "filter") {
    for (const [place, operand] of operands.entries()) apply(place === 0 ? "read" : "write", operand);
  } else if (kind !== "command") for (const operand of operands) apply(kind === "script" ? "read" : kind, operand);
  return effects;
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

/** Code in another language is not parsed, but a path that it quotes counts as read. */
export function pathsInCode(code: string): string[] {
  return [...code.matchAll(/["']([~./][\w./~-]{2,255})["']/g)].slice(0, 64).map(([, path = ""]) => path);
}
