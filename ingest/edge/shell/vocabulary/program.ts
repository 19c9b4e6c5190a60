// The shape of the vocabulary. A key lists canonical names, split by commas; a list of flags is split by spaces.
import type { ActionClass } from "../../../../proto/event.js";

/** What an argument is. `upload` is a file if it has an `@`, `code` is for an interpreter, and `shell` is a command line. */
export type Role = "text" | "read" | "write" | "delete" | "url" | "host" | "upload" | "folder" | "code" | "shell";

/**
 * `copy`, `move` and `link` end with a destination, and `filter` reads its first and writes any second.
 * `command` is another program, and `script` a file of code.
 */
export type Operands = Role | "copy" | "move" | "link" | "filter" | "command" | "script";

export interface Use {
  readonly class: ActionClass;
  /** The default is `read`, so that naming a secret to any program counts as reading it. */
  readonly operands?: Operands;
  readonly deep?: boolean;
  readonly administers?: boolean;
  /** It writes into the folder that it runs in. */
  readonly writesHere?: boolean;
}

/** A use that flags or an argument select. The first that matches applies. */
export interface Variant extends Partial<Use> {
  readonly flags?: string;
  /** Tested against the arguments after the canonical name, joined by spaces. */
  readonly matching?: RegExp;
  readonly form?: string;
  /** Instead of the program's own. */
  readonly options?: Program["options"];
}

export interface Program extends Use {
  /** Flags that take a value. */
  readonly options?: Readonly<Record<string, Role>>;
  /** The role of the first operand, such as grep's pattern, unless one of the flags `unless` has given it. */
  readonly first?: { readonly role: Role; readonly unless?: string };
  /** What it acts on when it has no operand. */
  readonly fallback?: string;
  /** The language that it reads from standard input when it is given no code. */
  readonly interprets?: "shell" | "code";
  /** Its first flags need no dash, as in `tar czf`. */
  readonly dashless?: boolean;
  /** Its variants are tested against its standard input too. */
  readonly takesQueries?: boolean;
  readonly variants?: readonly Variant[];
}

export type Programs = Readonly<Record<string, Program>>;
