// The shape of the vocabulary. A key lists canonical names, split by commas; a list of flags is split by spaces.
import type { ActionClass } from "../../../../proto/event.js";

/**
 * What an argument is. `edit` is a file that is read and written, `glob` picks the files of a search, `upload` is a
 * file if it has an `@`, `mount` is a container's `FOLDER:PATH`, `code` is for an interpreter, and `shell` is a
 * command line. `server` is a host or a socket's path, and `database` is a name or a connection string.
 */
// biome-ignore format: one list
export type Role = "text" | "read" | "write" | "edit" | "delete" | "glob" | "url" | "host" | "server" | "database" | "upload" | "mount" | "folder" | "code" | "shell";

/**
 * `copy`, `move` and `link` end with a destination, and `filter` reads its first and writes any second.
 * `command` is another program, and `script` a file of code.
 */
export type Operands = Role | "copy" | "move" | "link" | "filter" | "command" | "script";

export interface Use {
  readonly class: ActionClass;
  /** One spelling for a dangerous use, which a policy's rules can name. */
  readonly form?: string;
  /** Flags that take a value. */
  readonly options?: Readonly<Record<string, Role>>;
  /** The role of the first operand, such as grep's pattern, unless one of the flags `unless` has given it. */
  readonly first?: { readonly role: Role; readonly unless?: string };
  /** The default is `read`, so that naming a secret to any program counts as reading it. */
  readonly operands?: Operands;
  /** What it acts on when it has no operand. */
  readonly fallback?: string;
  readonly deep?: boolean;
  /** It shows nothing of what the files that it reads hold. */
  readonly contentless?: boolean;
  readonly administers?: boolean;
  /** It writes into the folder that it runs in. */
  readonly writesHere?: boolean;
  /** It deletes from its destination whatever its source lacks. */
  readonly mirrors?: boolean;
  /** It creates the paths that it writes. */
  readonly makes?: boolean;
  /** What it prints or writes comes from the network, or is decoded, so it cannot be seen beforehand. */
  readonly fetches?: boolean;
  /** It prints lines that set up the shell, for `eval`. */
  readonly printsSetup?: boolean;
  /** It prints the names of the files that it searches. */
  readonly printsFound?: boolean;
  /** Its command is handed to a shell as one line. */
  readonly joins?: boolean;
  /** It adds words from its input to its command. */
  readonly addsItems?: boolean;
  /** Its command runs in a container or on another machine. */
  readonly elsewhere?: boolean;
  /** With a command that only reads, it only reads. */
  readonly looksInside?: boolean;
  /** It runs what is typed at a terminal: `always`, or when it is `idle`, with no command or code of its own. */
  readonly prompts?: "always" | "idle" | "never";
  /** The language that it reads from standard input when it is given no code. */
  readonly interprets?: "shell" | "code";
  /** Flags with which it only shows what it would do. A subcommand has those of its program. */
  readonly dryRunFlags?: string;
  /** For a denial: a safer way to the same end, as a sentence. */
  readonly instead?: string;
}

/** A use that flags or an argument select. The first that matches applies, and failing that, the first verb. */
export interface Variant extends Partial<Use> {
  readonly flags?: string;
  /** Tested against the arguments after the canonical name, joined by spaces. */
  readonly matching?: RegExp;
  /** Flags that rule it out. */
  readonly unless?: string;
  /** Tested against each operand in turn, and against each part of one such as `apps:destroy`. */
  readonly verb?: RegExp;
}

export interface Program extends Use {
  /** Finds the command lines inside its arguments, or inside a script on its standard input. */
  readonly escapes?: RegExp;
  /** Its operand or its standard input is a patch in Codex's format. */
  readonly takesPatch?: boolean;
  /** Its first flags need no dash, as in `tar czf`. */
  readonly dashless?: boolean;
  /** Its variants are tested against each argument and its standard input too. */
  readonly takesQueries?: boolean;
  readonly variants?: readonly Variant[];
}

export type Programs = Readonly<Record<string, Program>>;

/** Every tool with every subcommand, as a key. Subcommands are split by commas. */
export const each = (tools: string, subcommands: string): string =>
  tools
    .split(" ")
    .flatMap((tool) => subcommands.split(", ").map((subcommand) => `${tool} ${subcommand}`))
    .join(", ");

/** Matches one of these words among the arguments. */
export const anyWord = (words: string): RegExp => new RegExp(`(^| )(${words.replaceAll(" ", "|")})( |$)`);

/** Matches one of these verbs, alone or at the start of a word such as `delete-bucket`. */
export const verbs = (words: string): RegExp => new RegExp(`^(${words.replaceAll(" ", "|")})([-_]|$)`);

export const looks: Program = { class: "read_only", operands: "text" };
