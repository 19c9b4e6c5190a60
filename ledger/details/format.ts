// Details are what a person needs in order to understand an action or a prompt. This is their stored form in the vault.
// The module is pure, so a browser can use it. docs/reference/formats.md describes the bytes.
import type { Event } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import type { Content } from "../vault/digest.js";

/** An action's events carry parts with the first role, and a prompt's note one with the second. */
export const detailRoles = ["details", "prompt"] as const;
export type DetailRole = (typeof detailRoles)[number];

/** The cause of the session note that stands for a prompt. */
export const promptCause = "prompt";

export const accesses = ["read", "write", "delete"] as const;
export type Access = (typeof accesses)[number];

/** `named` by a call's input, or `observed` while it ran. */
export type Source = "named" | "observed";

export interface FileUse {
  /** Absolute. It may hold the wildcards that a command gave. */
  readonly path: string;
  readonly access: Access;
  readonly source: Source;
}

export interface HostUse {
  readonly host: string;
  readonly source: Source;
}

export interface Commit {
  /** As git gave it, so it may be abbreviated. */
  readonly id: string;
  readonly subject?: string | undefined;
}

const texts = ["summary", "command", "prompt", "cwd", "repository", "branch", "subagentId", "launchedId"] as const;

/**
 * `summary` is one line, such as "Edit src/math.js", and `repository` is the top folder of a working tree.
 * `subagentId` names the subagent that made a call, and `launchedId` the one that a call started.
 */
export interface Details extends Readonly<Partial<Record<(typeof texts)[number], string | undefined>>> {
  readonly files?: readonly FileUse[] | undefined;
  readonly hosts?: readonly HostUse[] | undefined;
  readonly commits?: readonly Commit[] | undefined;
  /** Files that changed while no call could have done it. */
  readonly outside?: readonly string[] | undefined;
  /** Protected files that a call changed without naming them. */
  readonly unnamed?: readonly string[] | undefined;
  /** Another call was open while its observed files changed, and has them too. */
  readonly shared?: boolean | undefined;
  /** Something was too long, and only its start is kept. */
  readonly cut?: boolean | undefined;
}

export function isDetailRole(role: string | undefined): role is DetailRole {
  return role === "details" || role === "prompt";
}

/** The reference to an event's details or prompt, if it has one. */
export function detailsPartOf({ content }: Pick<Event, "content">): Content | undefined {
  return content?.find(({ role }) => isDetailRole(role));
}

export function encodeDetails(details: Details): string {
  const { commits, outside, unnamed, shared, cut } = details;
  const observed = listsOf(details, "observed");
  return JSON.stringify({
    ...Object.fromEntries(texts.map((name) => [name, details[name] || undefined])),
    ...listsOf(details, "named"),
    observed: Object.keys(observed).length > 0 ? observed : undefined,
    commits: commits?.length ? commits : undefined,
    outside: outside?.length ? outside : undefined,
    unnamed: unnamed?.length ? unnamed : undefined,
    shared: shared || undefined,
    cut: cut || undefined,
    v: 1,
  });
}

const decoder = new TextDecoder();

/** Nothing if the bytes are not details. Any producer may have written them, so what has the wrong type is skipped. */
export function decodeDetails(bytes: Uint8Array): Details | undefined {
  let value: unknown;
  try {
    value = JSON.parse(decoder.decode(bytes));
  } catch {
    return undefined;
  }
  if (!isObject(value)) return undefined;
  const said: Partial<Record<(typeof texts)[number], string>> = {};
  for (const name of texts) {
    const text = value[name];
    if (typeof text === "string") said[name] = text;
  }
  const [files, hosts]: [FileUse[], HostUse[]] = [[], []];
  for (const source of ["named", "observed"] as const) {
    const lists = source === "named" ? value : value.observed;
    if (!isObject(lists)) continue;
    for (const access of accesses) for (const path of textsIn(lists[access])) files.push({ path, access, source });
    for (const host of textsIn(lists.hosts)) hosts.push({ host, source });
  }
  const commits = (Array.isArray(value.commits) ? value.commits : []).flatMap((commit: unknown) =>
    isObject(commit) && typeof commit.id === "string" ? { id: commit.id, subject: textsIn([commit.subject])[0] } : [],
  );
  const unexplained = { outside: textsIn(value.outside), unnamed: textsIn(value.unnamed) };
  const flags = { shared: value.shared === true, cut: value.cut === true };
  return Object.assign(said, { files, hosts, commits }, unexplained, flags);
}

/** The details of one action, from those of its entries in log order. A later text is of an input that was rewritten. */
export function mergeDetails(parts: readonly Details[]): Details {
  const all = <T>(pick: (part: Details) => readonly T[] | undefined): T[] => parts.flatMap((part) => pick(part) ?? []);
  return {
    ...Object.fromEntries(texts.map((name) => [name, parts.findLast((part) => part[name] !== undefined)?.[name]])),
    files: all(({ files }) => files),
    hosts: all(({ hosts }) => hosts),
    commits: distinctCommits(all(({ commits }) => commits)),
    outside: all(({ outside }) => outside),
    unnamed: all(({ unnamed }) => unnamed),
    shared: parts.some(({ shared }) => shared),
    cut: parts.some(({ cut }) => cut),
  };
}

/** Git announces a commit by the start of its id, and its reflog has the whole. The later of the two is kept. */
export function distinctCommits(commits: readonly Commit[]): Commit[] {
  return [...new Map(commits.map((commit) => [commit.id.slice(0, 7), commit])).values()];
}

/** A path as seen from a folder, if it lies inside. */
export function pathFrom(folder: string | undefined, path: string): string {
  if (path === folder) return ".";
  return folder && path.startsWith(`${folder}/`) ? path.slice(folder.length + 1) : path;
}

function listsOf({ files = [], hosts = [] }: Details, source: Source): Record<string, string[]> {
  const lists: Record<string, string[]> = {};
  const add = (name: string, text: string): void => {
    lists[name] = [...(lists[name] ?? []), text];
  };
  for (const file of files) if (file.source === source) add(file.access, file.path);
  for (const host of hosts) if (host.source === source) add("hosts", host.host);
  return lists;
}

function textsIn(list: unknown): string[] {
  return Array.isArray(list) ? list.filter((item): item is string => typeof item === "string") : [];
}
