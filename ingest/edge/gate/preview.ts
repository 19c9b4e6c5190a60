// Which parts of a call an approval covers, and what its approvers are shown.
import { previewBytes } from "../../../ledger/approvals/preview.js";
import type { Preview } from "../../../ledger/approvals/view.js";
import { redact } from "../../../ledger/vault/redact.js";
import { canonicalJson } from "../../../proto/canonical-json.js";
import { LedgerError } from "../../../proto/errors.js";
import { isObject } from "../../../proto/fields.js";
import type { ToolCall } from "./gate.js";

type Shown = Pick<ToolCall, "input" | "shell" | "cwd">;

/** Leaves out a shell call's `description`. A model rewords it on each try, and it does not affect what runs. */
export function boundInput({ input = null, shell }: Shown): unknown {
  if (shell === undefined || !isObject(input)) return input;
  const { description: _, ...bound } = input;
  return bound;
}

export function previewOf(call: Shown, message: string): Preview {
  const json = canonicalJson(boundInput(call));
  const [input, command] = [json, call.shell].map((text) => text && redact(text).toString());
  // A command could be disguised as a password, and redaction would hide it from the approver. Then we do not redact.
  const hidesCode = syntaxIn(`${input} ${command}`) !== syntaxIn(`${json} ${call.shell}`);
  const shown = hidesCode ? { input: json, command: call.shell } : { input: input ?? json, command };
  const preview = { cwd: call.cwd, ...shown, message, truncated: false };
  if (Buffer.byteLength(JSON.stringify(preview)) <= previewBytes) return preview;
  throw new LedgerError(
    "approval_too_large",
    "it needs an approval, and is too large to show to an approver. Split it into smaller calls.",
  );
}

/** Counts the characters that could start another command. */
function syntaxIn(command: string): number {
  return command.match(/\$\(|[`;|&<>\n]/g)?.length ?? 0;
}
