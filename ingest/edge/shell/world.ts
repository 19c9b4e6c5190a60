// A "world" is one state that the shell could be in: its folder and variables. We cannot know which branch a command
// line will take, so a review follows every possible world.
import { posix } from "node:path";
import { isKnown, unknown } from "./step.js";

export interface World {
  readonly cwd: string;
  /** A variable that is absent comes from the environment, and is unknown. */
  readonly variables: Readonly<Record<string, string>>;
  /** `$1` and the rest, inside a function or `sh -c`. */
  readonly positional?: readonly string[] | undefined;
}

/** The worlds after a command, by its exit status. */
export interface Flow {
  readonly ok: readonly World[];
  readonly failed: readonly World[];
}

/** Where a command line starts. */
export interface Place {
  readonly cwd: string;
  readonly home: string;
  /** Variables of the environment that name folders, such as TMPDIR. */
  readonly folders?: Readonly<Record<string, string>> | undefined;
  /** What `git rev-parse --show-toplevel` prints in `cwd`. */
  readonly repository?: string | undefined;
}

const maxWorlds = 8;

/** The review stores its own notes among the variables, under names with a space, which no shell variable can have. */
export const noteOf = (topic: "repository" | "branch", folder: string): string =>
  `${topic} ${posix.resolve("/", folder)}`;

export function firstWorld({ cwd, home, folders = {}, repository }: Place): World {
  const variables: Record<string, string> = {};
  for (const [name, value] of Object.entries({
    HOME: home,
    USER: posix.basename(home),
    SHELL: "/bin/sh",
    ...folders,
  })) {
    variables[name] = value;
    variables[`export ${name}`] = "";
  }
  if (repository !== undefined) variables[noteOf("repository", cwd)] = repository;
  return { cwd, variables };
}

export const either = (worlds: readonly World[]): Flow => ({ ok: worlds, failed: worlds });

export function after(...flows: readonly Flow[]): World[] {
  const worlds: World[] = [];
  for (const { ok, failed } of flows) worlds.push(...ok, ...(failed === ok ? [] : failed));
  return distinct(worlds);
}

export function withVariable(world: World, name: string, value: string): World {
  return { ...world, variables: { ...world.variables, [name]: value } };
}

export function variableOf(world: World, name: string): string {
  if (/^[1-9]\d*$/.test(name)) return world.positional ? (world.positional[Number(name) - 1] ?? "") : unknown;
  if (name === "@" || name === "*") return world.positional?.join(" ") ?? unknown;
  // These variables are numbers, and which number makes no difference to where a path leads.
  if (["$", "?", "!", "#", "RANDOM", "BASHPID", "PPID", "UID", "SECONDS"].includes(name)) return "0";
  if (Object.hasOwn(world.variables, name)) return world.variables[name] ?? unknown;
  if (name === "IFS") return " ";
  return name === "PWD" ? world.cwd : unknown;
}

/** Makes a path absolute, and leaves `..` for whoever can follow links. A quoted `~` is read as the home too. */
export function pathIn(world: World, word: string): string {
  const path = word.startsWith("~") ? word.replace(/^~([^/]*)/, (_, user) => homeOf(world, user)) : word;
  return path.startsWith("/") || !isKnown(path.slice(0, 1)) ? path : `${world.cwd}/${path}`;
}

function homeOf(world: World, user: string): string {
  if (user === "" || user === variableOf(world, "USER")) return variableOf(world, "HOME");
  if (user === "root") return "/root";
  return /^[a-z_][\w.-]*$/i.test(user) ? `/home/${user}` : unknown;
}

export const movedTo = (world: World, folder: string): World => ({ ...world, cwd: pathIn(world, folder) });

export function distinct(worlds: readonly World[]): World[] {
  if (worlds.length < 2) return [...worlds];
  const unique = [...new Set(worlds)];
  const kept = unique.length < 2 ? unique : [...new Map(unique.map((one) => [JSON.stringify(one), one])).values()];
  return kept.length > maxWorlds ? merged(kept) : kept;
}

/** One world that covers them all: whatever they disagree on is unknown. */
export function merged(worlds: readonly World[]): World[] {
  const agreed = (read: (world: World) => string): string => {
    const [first = unknown, ...rest] = worlds.map(read);
    return rest.every((value) => value === first) ? first : unknown;
  };
  const names = new Set(worlds.flatMap((world) => Object.keys(world.variables)));
  const variables = Object.fromEntries([...names].map((name) => [name, agreed((world) => variableOf(world, name))]));
  const positional = isKnown(agreed((world) => JSON.stringify(world.positional ?? null)))
    ? worlds[0]?.positional
    : undefined;
  return [{ cwd: agreed((world) => world.cwd), variables, positional }];
}
