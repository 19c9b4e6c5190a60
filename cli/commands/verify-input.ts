import type { Home } from "../../infra/home.js";
import { readText } from "../../infra/user-files.js";
import { digestValue } from "../../ledger/digests.js";
import { digestKeyOf, identityOf } from "../../ledger/identity.js";
import { finding, judgementOf } from "../../ledger/lifecycle/verdict.js";
import type { ActionReport } from "../../ledger/verify/action.js";
import { isObject } from "../../proto/fields.js";
import { usage } from "../invocation.js";

/** Adds to an action's report whether a file holds its input. An input that is not the recorded one fails closed. */
export async function withInput(
  home: Home,
  report: ActionReport,
  path: string,
): Promise<ActionReport & { inputMatches: boolean }> {
  const { candidates, remark } = readingsOf(await readText(path, 64 * 1024 * 1024));
  const recorded = report.entries.filter(({ agent, event }) => agent === report.agent && event.inputDigest);
  const key = recorded[0] && keyOf(home, recorded[0]);
  const matching = recorded.filter(({ event }) => {
    // AEP events scope a digest by their action's id alone.
    const scopes = [event, { callId: event.actionId }];
    return (
      key &&
      scopes.some((scope) => candidates.some((value) => digestValue(key, scope, value).digest === event.inputDigest))
    );
  });
  if (matching.length > 0) {
    const entries = matching.map(({ index, phase }) => `${index} (${phase})`).join(" and ");
    return { ...report, inputMatches: true, checked: [...report.checked, `${path} is the input of entry ${entries}`] };
  }
  const detail =
    recorded.length > 0
      ? `${path} is not the input that was recorded${remark}`
      : "no input was recorded for this action";
  return {
    ...report,
    inputMatches: false,
    ...judgementOf([...report.findings, finding("input_mismatch", "fail_closed", detail)]),
  };
}

/** A joined machine has its own keys, which its server can derive too. */
function keyOf(home: Home, entry: ActionReport["entries"][number]): Uint8Array {
  const identity = identityOf(home);
  if (!identity.machine || entry.machine === identity.machine) return digestKeyOf(identity, entry);
  throw usage(
    "that action is from another machine, whose digest key this one lacks. Check its input there, or on the server.",
  );
}

/** The file may hold the input as JSON, a hook's whole payload, or a bare shell command. */
function readingsOf(text: string): { candidates: unknown[]; remark: string } {
  const command = { command: text.trim() };
  try {
    const value: unknown = JSON.parse(text);
    if (!isObject(value)) return { candidates: [value, command], remark: "" };
    return { candidates: "tool_input" in value ? [value, value.tool_input] : [value], remark: "" };
  } catch {
    return {
      candidates: [text, text.trim(), command],
      remark: ". It is not valid JSON, so it was read as text and as a shell command",
    };
  }
}
