// Ties each sighting to a call, and gives the events that follow. The same session and sighting always give the
// same event ids, so what is sent twice is logged once.
import { clientSessionCause, runSessionCause } from "../../../ledger/coverage/client-sessions.js";
import { promptCause } from "../../../ledger/details/format.js";
import { derivedId } from "../../../ledger/digests.js";
import type { HookTerms } from "../../../ledger/state/installs.js";
import type { Event } from "../../../proto/event.js";
import {
  type Call,
  callsWhere,
  evolve,
  openCalls,
  type Paired,
  type Session,
  type UnreportedCause,
} from "./session.js";
import type { OutcomeFacts, RequestFacts, Sighting, Step } from "./sighting.js";

export interface Delivered {
  readonly sighting: Sighting;
  readonly terms: Pick<HookTerms, "agent" | "provider" | "project" | "content">;
  /** It waited in the spool, which a crash can replay. */
  readonly late: boolean;
  /** This very run of the handler has already arrived by the other path. */
  readonly again: boolean;
}

const overtakingMicros = 60e6;
const echoMicros = 2e6;

type StepOf<Type> = Step & { type: Type };

/** One sighting's effect on a session. It changes the session as it goes. */
export class Pairing {
  readonly events: Paired[] = [];
  /** The call that the sighting requests, new or repeated. */
  requested: Call | undefined;
  readonly #session: Session;
  readonly #delivered: Delivered;
  readonly #source: string;

  constructor(session: Session, delivered: Delivered) {
    this.#session = session;
    this.#delivered = delivered;
    this.#source = delivered.sighting.source;
    this.#joinRun();
    for (const step of delivered.sighting.steps) this.#apply(step);
  }

  /** Adds an event to a call. An action has one event with each `label`. */
  add(
    { actionId, request }: Pick<Call, "actionId"> & { request: RequestFacts },
    label: string,
    facts: Partial<Event>,
  ): void {
    this.#emit({ id: `${actionId}.${label}`, actionId, callId: request.callId, name: request.name, ...facts });
  }

  /** Opens a new action. */
  open(facts: RequestFacts, flags: Pick<Event, "inferred" | "cause"> = {}): Call {
    const { terms, sighting } = this.#delivered;
    const earlier = this.#fromThisPayload(facts).length;
    // With no session there is no history to count in.
    const occasion = sighting.sessionId ? earlier : `${sighting.delivery}.${sighting.seenAtMicros}`;
    const actionId = derivedId("act", terms.agent, this.#source, facts.callId ?? "", occasion);
    this.add({ actionId, request: facts }, "requested", { phase: "requested", ...facts, ...flags });
    return this.#session.calls.get(actionId) as Call;
  }

  #apply(step: Step): void {
    if (step.type === "request") this.#request(step);
    else if (this.#delivered.again) return;
    else if (step.type === "result") this.#result(step);
    else if (step.type === "over") this.#over(step);
    else if (step.type === "prompt") this.#prompt(step);
    else if (step.type === "unreadable") this.#note("system", "payload_unreadable");
    else if (step.type === "prompted") this.#prompted();
    else if (step.type === "session_started") this.#note("session", step.type, step.resumed ? "resumed" : undefined);
    else this.#end(step.type);
  }

  #request({ call, subject }: StepOf<"request">): void {
    const earlier = this.#fromThisPayload(call);
    const repeated = earlier.find((one) => !one.closed || this.#predates(one)) ?? this.#overtaken(call);
    this.requested = repeated ?? (this.#delivered.again ? earlier.at(-1) : undefined) ?? this.open(call);
    this.requested.subject = subject;
  }

  #result({ call: facts, outcome }: StepOf<"result">): void {
    const { callId, name, inputDigest } = facts;
    const related = callsWhere(this.#session, ({ request }) =>
      callId ? request.callId === callId : request.name === name,
    );
    const isSame = (call: Call): boolean => call.request.inputDigest === inputDigest;
    const open = related.filter((call) => !call.closed);
    const same = open.filter(isSame);

    const answered = related.findLast((call) => call.closed?.source === this.#source);
    const isNewer = (call: Call): boolean => call.place > (answered?.closed?.place ?? 0);
    if (answered && (this.#predates(answered) || !(callId ? open : same).some(isNewer))) return;

    // A call that was given up on, or denied, can still turn out to have run.
    const unreported = related.findLast((call) => call.closed?.reported === false && (callId || isSame(call)));
    const only = callId || open.length === 1 ? open[0] : undefined;
    const call = same[0] ?? (callId ? (only ?? unreported) : (unreported ?? only));
    const ambiguous = !callId && (call ? same.length > 1 || call.doubted === true : open.length > 1);
    const ran = call && !isSame(call) ? facts.tool : undefined;
    this.#close(call ?? this.open(facts, { inferred: true }), "result", {
      ...outcome,
      inputDigest,
      ambiguous,
      tool: ran,
    });
  }

  /** The input here is the model's own spelling, which the client normalises for other hooks. So it is not compared. */
  #over({ call: facts, outcome }: StepOf<"over">): void {
    const related = callsWhere(this.#session, ({ request }) => request.callId === facts.callId);
    const open = related.find((call) => !call.closed);
    const last = related.at(-1);
    const reusesId =
      outcome.phase === "failed" && related.every((call) => call.request.inputDigest !== facts.inputDigest);
    if (open) this.#giveUp(open, "stopped");
    else if (!last || (reusesId && last.closed?.phase === "completed" && last.request.name !== facts.name))
      this.#close(this.open(facts, { inferred: true }), "over", outcome);
  }

  #prompt({ names, subject }: StepOf<"prompt">): void {
    const waiting = openCalls(this.#session).filter(
      ({ personAsked, request }) => !personAsked && (names?.includes(request.name ?? "") ?? true),
    );
    const call =
      waiting.find((one) => one.subject === subject) ??
      (this.#session.promptSources.has(this.#source) || (!names && waiting.length > 1) ? undefined : waiting[0]);
    if (call) this.add(call, "asked", { phase: "note", cause: "person_asked", tool: { personAsked: true } });
  }

  /** Two hooks may both get one prompt, and the same words may be typed again later. */
  #prompted(): void {
    const { late, sighting, terms } = this.#delivered;
    const { lastPrompt: last, prompts, events } = this.#session;
    const isEcho =
      last?.source === this.#source && last.place === events - 1 && sighting.seenAtMicros - last.atMicros < echoMicros;
    const isReplayed = late && last !== undefined && sighting.seenAtMicros <= last.atMicros;
    if (terms.content === "none" || isEcho || isReplayed) return;
    this.#emit({ id: derivedId("evt", this.#source, promptCause, prompts), kind: "session", cause: promptCause });
  }

  /** A note in each of the two sessions makes this one part of the wrapped run's. */
  #joinRun(): void {
    const { sessionId, runSessionId } = this.#delivered.sighting;
    if (!sessionId || !runSessionId || [sessionId, this.#session.runSessionId].includes(runSessionId)) return;
    const note = (cause: string) =>
      ({ id: derivedId("evt", this.#source, cause, runSessionId), kind: "session", cause }) as const;
    this.#emit({ ...note(clientSessionCause), sessionId: runSessionId, name: sessionId });
    this.#emit({ ...note(runSessionCause), name: runSessionId });
  }

  #end(cause: "turn_ended" | "session_ended"): void {
    const wasEnded = this.#session.ended;
    // A subagent works on after the turn that launched it.
    for (const call of openCalls(this.#session))
      if (cause === "session_ended" || !call.request.tool?.subagent) this.#giveUp(call, cause);
    if (cause === "session_ended" && !wasEnded) this.#note("session", cause);
  }

  #giveUp(call: Call, cause: UnreportedCause): void {
    this.#close(call, "unreported", { phase: "unknown", cause, ambiguous: call.doubted });
  }

  #close(call: Call, label: string, facts: OutcomeFacts & Partial<Event>): void {
    const tool = call.personAsked ? { ...facts.tool, personAsked: true } : facts.tool;
    this.add(call, label, { ...facts, tool });
  }

  #note(kind: "session" | "system", cause: string, name?: string): void {
    const { delivery, seenAtMicros, sessionId } = this.#delivered.sighting;
    const id = derivedId("evt", this.#source, ...(sessionId ? [] : [delivery, seenAtMicros]));
    this.#emit({ id, kind, phase: "note", cause, name });
  }

  #fromThisPayload({ callId }: RequestFacts): Call[] {
    return callsWhere(this.#session, (call) => call.source === this.#source && call.request.callId === callId);
  }

  /** Whether this sighting was spooled before the call closed, and so cannot be a later use of the same payload. */
  #predates({ closed }: Call): boolean {
    return this.#delivered.late && this.#delivered.sighting.seenAtMicros <= (closed?.atMicros ?? 0);
  }

  /** On a busy machine a result can overtake a request that went by the spool, and has then inferred it already. */
  #overtaken({ callId, inputDigest }: RequestFacts): Call | undefined {
    const { late, sighting } = this.#delivered;
    if (!late || !callId) return undefined;
    const last = callsWhere(this.#session, ({ request }) => request.callId === callId).at(-1);
    const isRecent = sighting.seenAtMicros - (last?.closed?.atMicros ?? 0) < overtakingMicros;
    return isRecent && last?.request.inferred && last.request.inputDigest === inputDigest ? last : undefined;
  }

  #emit(facts: Partial<Event> & { id: string }): void {
    const { sighting, terms } = this.#delivered;
    const event: Event = {
      kind: "tool",
      phase: "note",
      sessionId: sighting.sessionId,
      timeMicros: sighting.seenAtMicros,
      adapter: sighting.guest ?? terms.provider,
      claimedAgent: sighting.guest,
      project: terms.project,
      ...facts,
    };
    const paired = { event, source: this.#source };
    this.events.push(paired);
    evolve(this.#session, paired);
  }
}
