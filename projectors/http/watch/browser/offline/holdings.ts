import { actionsOf, durationMillisOf } from "../../../../../ledger/lifecycle/action.js";
import type { ActionSummary } from "../../../../../ledger/verify/report.js";
import { decodeEntry, type Entry, timeMicrosOf } from "../../../../../proto/entry.js";
import { isoTime } from "../../../../../proto/time.js";
import type { ActionRow } from "../shared/action-list.js";
import { folded } from "../shared/search.js";

/** A bundle's proved entries. They are kept as bytes, and decoded again for the few that are shown. */
export class Holdings {
  readonly #byId = new Map<string, { index: number; bytes: Uint8Array }[]>();
  /** By agent and action id, since two agents may use the same id. */
  readonly #searchable = new Map<string, string>();
  readonly #actionIds = new Set<string>();

  add({ index, bytes, agent, event }: Entry): void {
    const { actionId = "", phase, name, tool, callId, sessionId, cause, project, decision } = event;
    const held = this.#byId.get(actionId) ?? [];
    held.push({ index, bytes });
    this.#byId.set(actionId, held);
    if (phase === "note") return;
    this.#actionIds.add(actionId);
    const key = `${agent} ${actionId}`;
    const known = this.#searchable.get(key) ?? folded(key);
    const terms = [name, callId, sessionId, cause, project, tool?.commands?.join(" "), ...(decision?.reasons ?? [])];
    const fresh = terms.map((term) => folded(term ?? "")).filter((term) => !known.includes(term));
    this.#searchable.set(key, [known, ...fresh].join(" "));
  }

  entriesOf(actionId: string): Entry[] {
    return (this.#byId.get(actionId) ?? []).map(({ index, bytes }) => decodeEntry(bytes, index));
  }

  /** Notes whose id, if they have one, is no action's. */
  loose(): { index: number; bytes: Uint8Array }[] {
    const notes = [...this.#byId].flatMap(([actionId, held]) => (this.#actionIds.has(actionId) ? [] : held));
    return notes.sort((left, right) => left.index - right.index);
  }

  /** Whether an action has one of these folded texts. */
  matches({ agent, actionId, reasons }: ActionSummary, texts: readonly string[]): boolean {
    const searchable = `${this.#searchable.get(`${agent} ${actionId}`)} ${folded(reasons.join(" "))}`;
    return texts.some((text) => searchable.includes(text));
  }

  rowOf(summary: ActionSummary): ActionRow[] {
    const action = actionsOf(this.entriesOf(summary.actionId)).find(({ agent }) => agent === summary.agent);
    if (!action) return [];
    const first = action.request ?? action.first;
    const commands = action.entries.findLast(({ event }) => event.tool?.commands)?.event.tool?.commands ?? null;
    const durationMs = durationMillisOf(action) ?? null;
    const cause = action.outcome?.event.cause ?? null;
    return [{ ...summary, kind: first.event.kind, time: isoTime(timeMicrosOf(first)), durationMs, commands, cause }];
  }
}
