// Each gate reports findings, and the most restrictive one decides.
import type { Ruling } from "../../../proto/event.js";

export interface Finding {
  readonly ruling: Ruling;
  /** A code, for the log. */
  readonly reason: string;
  /** Why, and what to do instead. It quotes no input. */
  readonly message: string;
  /** For `ask`: this many signatures, where a prompt will not do. */
  readonly quorum?: number | undefined;
  readonly nativeAllow?: boolean | undefined;
}

const denials = {
  shell_syntax: "the command is not valid shell syntax. Correct it.",
  shell_bound: "it is too large or too deeply nested to review. Split it into smaller calls.",
  program_undetermined: "the program's name depends on a variable or on output. Spell the name out.",
  code_undetermined:
    "it runs code that cannot be seen beforehand. Spell the code out, or save it to a file that can be read first.",
  target_undetermined: "what it writes or deletes depends on a variable or on output. Spell the path out.",
  tool_not_allowed: "the policy does not allow this tool. Ask the user if you need it.",
  program_not_allowed: "the policy does not allow this program. Ask the user if you need it.",
  host_not_allowed: "the policy does not allow this host. Ask the user if you need it.",
  path_not_allowed: "the policy does not allow this path. Keep to the project, or ask the user.",
  secret_path: "it reads a file that the policy keeps secret. Do without it, or ask the user.",
  protected_path: "it changes the ledger, its hooks or another protected file. Leave that to the user.",
  gate_failed: 'the gate failed. Try again, or ask the user to check "ledger status".',
} as const;

export function denial(reason: keyof typeof denials): Finding {
  return { ruling: "deny", reason, message: denials[reason] };
}

/** A denial for one of the project's own errors, whose code is the reason. */
export function refusal({ code, message }: { code: string; message: string }): Finding {
  return { ruling: "deny", reason: code, message };
}

const byRestriction: readonly Ruling[] = ["allow", "ask", "steer", "deny"];

/** The most restrictive first. Equals keep their order. */
export function strictestFirst<T extends Pick<Finding, "ruling" | "quorum">>(findings: readonly T[]): T[] {
  const rank = ({ ruling }: T): number => byRestriction.indexOf(ruling);
  return findings.toSorted((left, right) => rank(right) - rank(left) || (right.quorum ?? 0) - (left.quorum ?? 0));
}
