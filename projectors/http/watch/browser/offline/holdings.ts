import { type Alert, alertIn, alertsOf } from "../../../../../ledger/alerts/alert.js";
import { Held, type Stored } from "../../../../../ledger/bundle/held.js";
import { decodeDetails, isDetailRole } from "../../../../../ledger/details/format.js";
import { openDetails } from "../../../../../ledger/details/steps.js";
import { actionsOf, durationMillisOf } from "../../../../../ledger/lifecycle/action.js";
import { riskOfAction } from "../../../../../ledger/readable/marks.js";
import type { Content } from "../../../../../ledger/vault/digest.js";
import type { ActionSummary } from "../../../../../ledger/verify/report.js";
import { type Entry, timeMicrosOf } from "../../../../../proto/entry.js";
import { isoTime } from "../../../../../proto/time.js";
import type { ActionRow } from "../shared/action-list.js";
import { folded } from "../shared/search.js";

/** A bundle's actions, as a list that can be searched. */
export class Holdings {
  readonly held = new Held();
  /** By agent and action id, since two agents may use the same id. */
  readonly #searchable = new Map<string, string>();
  readonly #actionIds = new Set<string>();
  #alerts: readonly Alert[] | undefined;
  readonly #alertNotes: Entry[] = [];

  add(entry: Entry): void {
    if (alertIn(entry)) this.#alertNotes.push(entry);
    this.held.listeners.onEntry(entry.index, entry);
    const { actionId = "", phase, name, tool, callId, sessionId, cause, project, decision } = entry.event;
    if (phase === "note") return;
    this.#actionIds.add(actionId);
    this.#learn(entry, [
      name,
      callId,
      sessionId,
      cause,
      project,
      tool?.commands?.join(" "),
      ...(decision?.reasons ?? []),
    ]);
  }

  addContent(entry: Entry, content: Content, bytes: Uint8Array): void {
    this.held.listeners.onContent(entry, content, bytes);
    const details = isDetailRole(content.role) && entry.event.actionId && decodeDetails(bytes);
    if (!details) return;
    const { summary, command, files = [], hosts = [] } = details;
    this.#learn(entry, [summary, command, ...files.map(({ path }) => path), ...hosts.map(({ host }) => host)]);
  }

  /** Call it once every entry has been added. */
  alerts(): readonly Alert[] {
    this.#alerts ??= alertsOf(this.#alertNotes);
    return this.#alerts;
  }

  /** Notes whose id, if they have one, is no action's. */
  loose(): Stored[] {
    const notes = [...this.held.byId].flatMap(([actionId, stored]) => (this.#actionIds.has(actionId) ? [] : stored));
    return notes.sort((left, right) => left.index - right.index);
  }

  /** Whether an action has one of these folded texts. */
  matches({ agent, actionId, reasons }: ActionSummary, texts: readonly string[]): boolean {
    const searchable = `${this.#searchable.get(`${agent} ${actionId}`)} ${folded(reasons.join(" "))}`;
    return texts.some((text) => searchable.includes(text));
  }

  rowOf(listed: ActionSummary): ActionRow[] {
    const action = actionsOf(this.held.entriesOf(listed.actionId)).find(({ agent }) => agent === listed.agent);
    if (!action) return [];
    const first = action.request ?? action.first;
    const row = {
      ...listed,
      risk: riskOfAction(this.alerts(), listed.actionId),
      kind: first.event.kind,
      time: isoTime(timeMicrosOf(first)),
      durationMs: durationMillisOf(action) ?? null,
      commands: action.entries.findLast(({ event }) => event.tool?.commands)?.event.tool?.commands ?? null,
      cause: action.outcome?.event.cause ?? null,
      summary: openDetails(action.entries, this.held.open).details?.summary,
    };
    return [row];
  }

  #learn({ agent, event }: Entry, terms: readonly (string | undefined)[]): void {
    const key = `${agent} ${event.actionId}`;
    const known = this.#searchable.get(key) ?? folded(key);
    const fresh = terms.map((term) => folded(term ?? "")).filter((term) => !known.includes(term));
    this.#searchable.set(key, [known, ...fresh].join(" "));
  }
}
