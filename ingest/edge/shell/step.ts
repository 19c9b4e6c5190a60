import type { ActionClass } from "../../../proto/event.js";

/** Marks text inside a word that is known only when the command runs. It is a NUL, which no shell word can contain. */
export const unknown = "\0";

export const isKnown = (word: string): boolean => !word.includes(unknown);

/** The name that `mktemp` makes up. Nobody else's files are there, so it can be deleted freely. */
export const freshName = "\u0001mktemp";

/** The value of TMPDIR where the agent's shell may have none. */
export const assumedTemporary = "/tmp/.";

/** Stands for the lines that a program such as `pyenv init` prints for the shell to run. */
export const setupCode = `${unknown}setup`;

/** Standard input that nothing has redirected. */
export const terminal = Symbol("terminal");

/** The text on standard input: `unknown` from a pipe, and undefined from a file. */
export type Input = string | typeof terminal | undefined;

/** The canonical name of a program that the vocabulary lacks. */
export const otherProgram = "other";

/** A file that a step touches. The path may hold `..`, wildcards and `unknown`, and is absolute where it is known. */
export interface Access {
  readonly mode: "read" | "write" | "delete";
  readonly path: string;
  /** It reaches whatever is inside a folder too. */
  readonly deep: boolean;
  /** A read that shows nothing of what the file holds, such as `wc -l`. */
  readonly contentless?: boolean | undefined;
  /** For a deletion: the folder or file around it that an earlier step makes, unless that is already on the disk. */
  readonly made?: string | undefined;
}

/** What `git push` was told. The branches that it changes also depend on the repository. */
export interface Push {
  readonly folder: string;
  readonly remote: string | undefined;
  /** One that is `unknown` may be any branch. */
  readonly refspecs: readonly string[];
  /** The branch that an earlier step checked out. */
  readonly checkedOut: string | undefined;
}

/** One program that a command line would run, or one redirection that stands alone. */
export interface Step {
  /** From the vocabulary. It is the only text of a step that may be logged. */
  readonly name: string;
  /** The vocabulary's one spelling for a dangerous use, such as "git push --force". */
  readonly form?: string | undefined;
  readonly actionClass: ActionClass;
  /** The whole command, and the part of it that follows the canonical name. */
  readonly words: readonly string[];
  readonly arguments: readonly string[];
  readonly accesses: readonly Access[];
  readonly hosts: readonly string[];
  /** It changes the ledger through the ledger's own command. */
  readonly administers?: boolean | undefined;
  /** A variable was set before it, and one such as PATH can change what any program does. */
  readonly afterAssignment?: boolean | undefined;
  readonly undetermined?: "program" | "code" | undefined;
  /** It runs whatever is typed at its terminal. */
  readonly prompts?: boolean | undefined;
  /** What it touches in a container or on another machine. */
  readonly distant?: readonly Access[] | undefined;
  /** If this path is on the disk, the step overwrites the uncommitted work in it. */
  readonly discards?: string | undefined;
  readonly push?: Push | undefined;
  /** A sentence from the vocabulary: a safer way to the same end. */
  readonly instead?: string | undefined;
}

/** A command line that cannot be reviewed at all. */
export class Unreviewable extends Error {
  readonly reason: "shell_syntax" | "shell_bound";

  constructor(reason: "shell_syntax" | "shell_bound") {
    super(reason);
    this.reason = reason;
  }
}

/** If a command exceeds any of these, its whole review fails. docs/reference/policy.md lists them for users. */
export const shellBounds = {
  characters: 256 * 1024,
  /** Programs run, with each turn of a loop counted. */
  steps: 1024,
  /** Syntax nodes visited, which bounds the time that loops can take. */
  visits: 20_000,
  /** Shells, wrappers and functions inside one another. */
  depth: 16,
  /** The words of one command, after braces are expanded. */
  words: 4096,
  /** Substitutions that are open at once. */
  substitutions: 64,
  /** Processor time for one pass over a command. */
  cpuMillis: 300,
} as const;

// biome-ignore format: from least harm to most. What is unclassified may be anything, so it outranks a small write.
const byHarm: readonly ActionClass[] = ["read_only", "write_low", "unclassified", "network_external", "data_export", "identity", "security", "deploy", "write_high", "financial"];

export function worstClass(classes: readonly ActionClass[]): ActionClass {
  return byHarm.findLast((actionClass) => classes.includes(actionClass)) ?? "read_only";
}
