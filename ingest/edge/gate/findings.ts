// Each gate reports findings, and the most restrictive one decides.
import type { Ruling } from "../../../proto/event.js";

export interface Finding {
  readonly ruling: Ruling;
  /** A code, for the log. */
  readonly reason: string;
  /** Why, and what to do instead. It quotes no input. */
  readonly message: string;
  /** For `ask`: how many approvers must agree. When it is set, the client's own prompt is not enough. */
  readonly quorum?: number | undefined;
  readonly nativeAllow?: boolean | undefined;
}

export const denials = {
  shell_syntax: "the command is not valid shell syntax. Correct it.",
  shell_bound: "it is too large or too deeply nested to review. Split it into smaller calls.",
  program_undetermined: "the program's name depends on a variable or on output. Spell the name out.",
  code_undetermined:
    "it runs code that cannot be seen beforehand. Spell the code out, or save it to a file and read that first.",
  target_undetermined: "what it writes or deletes depends on a variable or on output. Spell the path out.",
  terminal_input:
    "it would run whatever is typed at its terminal, and this client does not report that. Give it the commands as an argument or a here-document.",
  tool_not_allowed: "the policy's allow.tools does not list this tool. Use another, or ask the user to list it.",
  program_not_allowed:
    "the policy's allow.programs does not list this program. Use another, or ask the user to list it.",
  host_not_allowed: "the policy's allow.hosts does not list this host. Do without it, or ask the user to list it.",
  gate_failed: 'the gate failed. Try again, or ask the user to check "ledger status".',
} as const;

export function denial(reason: keyof typeof denials): Finding {
  return { ruling: "deny", reason, message: denials[reason] };
}

/** These quote the policy's own pattern, and never the call's path. */
export const pathDenials = {
  secret: (pattern: string): Finding => ({
    ruling: "deny",
    reason: "secret_path",
    message: `it reads a file that "${pattern}" in the policy's paths.secret keeps secret. Do without it, or ask the user for what you need from it.`,
  }),
  protected: (pattern: string): Finding => ({
    ruling: "deny",
    reason: "protected_path",
    message: `it changes what "${pattern}" in the policy's paths.protected guards. Name only the files that you mean, or leave the change to the user.`,
  }),
  outside: (list: "read" | "write"): Finding => ({
    ruling: "deny",
    reason: "path_not_allowed",
    message: `it would ${list} a path that the policy's allow.${list} leaves out. Keep to the project, or ask the user to list the path.`,
  }),
};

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
