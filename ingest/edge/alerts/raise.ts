// Turns a call's hits into the notes and freezes that the log gets.
import { alertEvent } from "../../../ledger/alerts/alert.js";
import type { Folding } from "../../../ledger/alerts/folding.js";
import { derivedId } from "../../../ledger/digests.js";
import { alertFreezeEvent } from "../../../ledger/state/freezes.js";
import type { Event } from "../../../proto/event.js";
import { alerting, type Watched } from "./watch.js";

export interface Where {
  readonly agent: string;
  readonly machine: string | undefined;
  readonly sessionId: string | undefined;
  readonly actionId: string;
  readonly project: string | undefined;
  readonly now: number;
}

export function raise(
  watched: Watched,
  wasDenied: boolean,
  { agent, machine, sessionId, actionId, project, now }: Where,
  folding: Folding,
  isNew: (rule: string) => boolean = () => true,
): { notes: Event[]; freezes: Event[] } {
  const [notes, freezes]: [Event[], Event[]] = [[], []];
  for (const { rule, earlier } of alerting(watched, wasDenied)) {
    const { name, severity = "low", explanation, freeze } = rule;
    if (freeze) freezes.push(alertFreezeEvent({ agent, machine, rule: name }, now, freeze));
    const id = isNew(name) && folding.idFor({ rule: name, agent, machine, subject: sessionId ?? "" }, now);
    if (!id) continue;
    const note = { id, rule: name, severity, explanation, actionIds: [...earlier, actionId] };
    notes.push(alertEvent(note, derivedId("at", actionId), { sessionId, project, timeMicros: now * 1000 }));
  }
  return { notes, freezes };
}
