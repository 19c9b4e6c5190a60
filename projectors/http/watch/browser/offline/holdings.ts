import { actionsOf, durationMillisOf } from "../../../../../ledger/lifecycle/action.js";
import type { ActionSummary } from "../../../../../ledger/verify/report.js";
import { decodeEntry, type Entry, timeMicrosOf } from "../../../../../proto/entry.js";
import { isoTime } from "../../../../../proto/time.js";
import type { ActionRow } from "../shared/action-list.js";

/** A bundle's proved entries. They are kept as bytes, and decoded again for the few that are shown. */
export class Holdings {
  readonly #byId = new Map<string, { index: number; bytes: Uint8Array }[]>();
  readonly #searchable = new Map<string, string>();

  add({ index, bytes, agent, event }: Entry): void {
    const { actionId = "", phase, name = "", tool } = event;
    const held = this.#byId.get(actionId) ?? [];
    held.push({ index, bytes });
    this.#byId.set(actionId, held);
    if (phase === "note" || (this.#searchable.has(actionId) && phase !== "requested")) return;
    this.#searchable.set(actionId, [actionId, agent, name, ...(tool?.commands ?? [])].join(" ").toLowerCase());
  }

  entriesOf(actionId: string): Entry[] {
    return (this.#byId.get(actionId) ?? []).map(({ index, bytes }) => decodeEntry(bytes, index));
  }

  /** Notes whose id, if they have one, is no action's. */
  loose(): { index: number; bytes: Uint8Array }[] {
    const notes = [...this.#byId].flatMap(([actionId, held]) => (this.#searchable.has(actionId) ? [] : held));
    return notes.sort((left, right) => left.index - right.index);
  }

  matches({ actionId }: ActionSummary, text: string): boolean {
    return this.#searchable.get(actionId)?.includes(text.trim().toLowerCase()) ?? false;
  }

  rowOf(summary: ActionSummary): ActionRow[] {
    const action = actionsOf(this.entriesOf(summary.actionId)).find(({ agent }) => agent === summary.agent);
    if (!action) return [];
    const first = action.request ?? action.first;
    const commands = action.entries.findLast(({ event }) => event.tool?.commands)?.event.tool?.commands ?? null;
    const durationMs = durationMillisOf(action) ?? null;
    return [{ ...summary, kind: first.event.kind, time: isoTime(timeMicrosOf(first)), durationMs, commands }];
  }
}
