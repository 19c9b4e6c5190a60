// When a call spends an approval, the server notes on that action who approved. So whoever has the action's entries
// can name them: a command, a bundle's reader, a browser.
import type { Entry } from "../../proto/entry.js";
import type { Event } from "../../proto/event.js";

const cause = "approved_by";
const longestName = 512;

/** `approvers` are people's ids and keys' names. It has no time, so that logging it again is a repeat. */
export function approvedNote(
  approvalId: string,
  call: Pick<Event, "actionId" | "sessionId">,
  approvers: readonly string[],
): Event {
  const fitting = approvers.filter((_, place) => approvers.slice(0, place + 1).join(" ").length <= longestName);
  const { actionId, sessionId } = call;
  return { id: `${approvalId}.by`, kind: "system", phase: "note", cause, name: fitting.join(" "), actionId, sessionId };
}

/** Who approved the action that has these entries. No agent and no machine can log such a note on the ledger's channel. */
export function approversIn(entries: readonly Pick<Entry, "channel" | "event">[]): string[] | undefined {
  return entries.find(({ channel, event }) => channel === "ledger" && event.cause === cause)?.event.name?.split(" ");
}
