// Pairing matches each result, denial or prompt with the request that it belongs to. pairing-rules.ts chooses the
// events, and `evolve` applies them to the session. Event ids are deterministic, so a run sent twice is logged once.
import type { Event } from "../../../proto/event.js";
import { type Delivered, type Draft, drafted, opening } from "./drafts.js";
import type { RequestFacts } from "./hook-run.js";
import { eventsOf, runNotes } from "./pairing-rules.js";
import { type Call, evolve, type Paired, type Session } from "./session.js";

/** The events of one hook run, to which the gate may add its own. Each has already been applied to the session. */
export class Pairing {
  readonly events: Paired[] = [];
  /** The call that the hook run requests, new or repeated. */
  readonly requested: Call | undefined;
  readonly #session: Session;
  readonly #delivered: Delivered;

  constructor(session: Session, delivered: Delivered) {
    this.#session = session;
    this.#delivered = delivered;
    this.#take(runNotes({ session, ...delivered }));
    for (const step of delivered.hookRun.steps) {
      const { events, requestedId } = eventsOf(step, { session, ...delivered });
      this.#take(events);
      if (step.type !== "request") continue;
      this.requested = this.#call(requestedId);
      this.requested.subject = step.subject;
    }
  }

  /** Adds an event to a call. An action has one event with each `label`. */
  add(call: Pick<Call, "actionId"> & { request: RequestFacts }, label: string, facts: Partial<Event>): void {
    this.#take([drafted(call, label, facts)]);
  }

  /** Opens a new action. */
  open(facts: RequestFacts, flags: Pick<Event, "inferred" | "cause"> = {}): Call {
    const { call, request } = opening(facts, flags, { session: this.#session, ...this.#delivered });
    this.#take([request]);
    return this.#call(call.actionId);
  }

  #call(actionId = ""): Call {
    const call = this.#session.calls.get(actionId);
    if (!call) throw new Error(`the session has no call ${actionId}`);
    return call;
  }

  #take(drafts: readonly Draft[]): void {
    const { hookRun, terms } = this.#delivered;
    const adapter = hookRun.guest ?? terms.provider;
    for (const draft of drafts) {
      const event: Event = {
        kind: "tool",
        phase: "note",
        sessionId: hookRun.sessionId,
        timeMicros: hookRun.seenAtMicros,
        adapter,
        claimedAgent: [terms.provider, terms.agent].includes(adapter) ? undefined : adapter,
        project: terms.project,
        ...draft,
      };
      const paired = { event, source: hookRun.source };
      this.events.push(paired);
      evolve(this.#session, paired);
    }
  }
}
