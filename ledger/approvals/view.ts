// An approval as a person is shown it. This is the JSON of `ledger approvals`, so a field is added and never changed.
import * as z from "zod/mini";

const text = z.string();
const optional = z.optional(text);

export const previewShape = z.object({
  cwd: text,
  /** The tool's input, as JSON. */
  input: text,
  /** A shell tool's command line. */
  command: optional,
  /** The policy's own words on why it asks. */
  message: optional,
  truncated: z.boolean(),
});

/** Each by a key's name or a person's email. A person whose name cannot be read is given by their id. */
export const votersShape = z.object({ approvedBy: z.array(text), rejectedBy: z.array(text) });

/** `type` is "prompt", or that of a story's step. */
const earlierStepShape = z.object({ type: text, time: text, summary: text, result: optional });

export const approvalViewShape = z.object({
  id: text,
  state: z.enum(["pending", "approved", "rejected", "used", "expired"]),
  agent: text,
  actionId: text,
  sessionId: optional,
  tool: text,
  actionClass: text,
  commands: z.array(text),
  /** Such as "rule:releases" or "class:deploy". */
  reason: optional,
  quorum: z.number(),
  ...votersShape.shape,
  requestedAt: text,
  expiresAt: text,
  /** Present while the call that asked is still waiting. */
  waitingUntil: optional,
  usedBy: z.nullable(text),
  /** Whose agent asks, and on which joined machine. */
  person: optional,
  personId: optional,
  machine: optional,
  machineName: optional,
  /** The start of the input, for a list. */
  summary: optional,
  preview: z.nullable(previewShape),
  /** Why the preview cannot be shown. */
  previewProblem: optional,
  /** A vote to approve quotes this, to show that the voter had the preview. */
  previewId: optional,
  /** The newest prompt and steps of the session before the call. */
  steps: z.optional(z.array(earlierStepShape)),
  /** How the reader has voted. */
  ownVote: optional,
  /** Why the reader cannot approve it, or reject it. */
  cannotApprove: optional,
  cannotReject: optional,
});

export type Preview = z.infer<typeof previewShape>;
export type Voters = z.infer<typeof votersShape>;
export type EarlierStep = z.infer<typeof earlierStepShape>;
export type ApprovalView = z.infer<typeof approvalViewShape>;

export function isOpen(state: ApprovalView["state"]): boolean {
  return state === "pending" || state === "approved";
}

/** The gate's own words to the agent that a call needs approval, which say no more than the rule's name does. */
const stockWords =
  /^the policy's (classes\.\w+|rule ".*?") asks for approval of [^.]*\.|It needs a person's approval\.$/;

/** Why it needs approval, and then whatever the policy's author or the detection adds. */
export function whyAsked(view: Pick<ApprovalView, "reason" | "preview">): string {
  const added = view.preview?.message?.replace(stockWords, "").trim();
  return `It needs approval because of ${ruleOf(view)}.${added ? ` ${added}` : ""}`;
}

/** The part of the policy that asks, in words. */
function ruleOf({ reason = "" }: Pick<ApprovalView, "reason">): string {
  const [, type, name] = /^(rule|class|alert):(.+)$/.exec(reason) ?? [];
  if (!type) return reason.replaceAll("_", " ") || "the policy";
  if (type === "alert") return `the detection "${name}"`;
  return type === "rule" ? `the rule "${name}"` : `the policy for ${name} actions`;
}

/** Characters that are invisible or that reorder text could make one command read as another, so they are spelled out. */
export function spelledOut(text: string): string {
  return text.replace(/(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu, (mark) => {
    return `\\u{${mark.codePointAt(0)?.toString(16)}}`;
  });
}

/** The input's fields, each as text, without the command line that is shown apart. */
export function fieldsOf({ input, command }: Preview): [name: string, text: string][] {
  let value: unknown;
  try {
    value = JSON.parse(input);
  } catch {
    // Redaction can leave a number's place unquoted.
  }
  if (typeof value !== "object" || value === null || Array.isArray(value)) return [["input", input]];
  return Object.entries(value)
    .filter(([name, field]) => name !== "command" || field !== command)
    .map(([name, field]) => [name, typeof field === "string" ? field : JSON.stringify(field, null, 2)]);
}
