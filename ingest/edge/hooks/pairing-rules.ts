// Decides which call a step belongs to, and which events it produces. These functions only read the session.
import { clientSessionCause, runSessionCause } from "../../../ledger/coverage/client-sessions.js";
import { promptCause } from "../../../ledger/details/format.js";
import { derivedId } from "../../../ledger/digests.js";
import {
  callsFromThisPayload,
  closing,
  type Draft,
  drafted,
  givingUp,
  noting,
  opening,
  type Situation,
} from "./drafts.js";
import type { RequestFacts, Step } from "./hook-run.js";
import { type Call, callsWhere, openCalls } from "./session.js";

type StepOf<Type> = Step & { type: Type };

/** The events of one step. For a request, `requestedId` is its action, new or repeated. */
export function eventsOf(step: Step, situation: Situation): { events: Draft[]; requestedId?: string } {
  if (step.type === "request") return onRequest(step, situation);
  return { events: situation.again ? [] : onReport(step, situation) };
}

function onReport(step: Exclude<Step, { type: "request" }>, situation: Situation): Draft[] {
  switch (step.type) {
    case "result":
      return onResult(step, situation);
    case "over":
      return onOver(step, situation);
    case "prompt":
      return onPermissionPrompt(step, situation);
    case "prompted":
      return onPersonsPrompt(situation);
    case "session_started":
      return [noting(situation, "session", step.type, step.resumed ? "resumed" : undefined)];
    case "turn_ended":
    case "session_ended":
      return onEnd(step.type, situation);
    case "unreadable":
      return [noting(situation, "system", "payload_unreadable")];
  }
}

/** Named ways to find a call. They are tried in order, and the first that finds one wins. */
type Rules<Candidates> = Readonly<Record<string, (candidates: Candidates, situation: Situation) => Call | undefined>>;

function firstFound<Candidates>(rules: Rules<Candidates>, from: Candidates, situation: Situation): Call | undefined {
  for (const rule of Object.values(rules)) {
    const call = rule(from, situation);
    if (call) return call;
  }
  return undefined;
}

/** Whether this hook run was spooled before the call closed, and so cannot be a later use of the same payload. */
function predates({ closed }: Call, { late, hookRun }: Situation): boolean {
  return late && hookRun.seenAtMicros <= (closed?.atMicros ?? 0);
}

const overtakingMicros = 60e6;

/** When a request repeats a known call. `earlier` are the calls that the very same payload opened. */
const repeatRules: Rules<{ facts: RequestFacts; earlier: readonly Call[] }> = {
  replayedFromTheSpool: ({ earlier }, situation) => earlier.find((call) => predates(call, situation)),
  stillOpen: ({ earlier }) => earlier.find((call) => !call.closed),
  /** On a busy machine, a result can arrive before its spooled request. The request has then been inferred already. */
  overtakenByItsResult({ facts: { callId, inputDigest } }, { session, late, hookRun }) {
    if (!late || !callId) return undefined;
    const last = callsWhere(session, ({ request }) => request.callId === callId).at(-1);
    const isRecent = hookRun.seenAtMicros - (last?.closed?.atMicros ?? 0) < overtakingMicros;
    return isRecent && last?.request.inferred && last.request.inputDigest === inputDigest ? last : undefined;
  },
  cameByAnotherHook: ({ earlier }, { hookRun }) => (hookRun.isStamped ? earlier.at(-1) : undefined),
  cameByBothPaths: ({ earlier }, { again }) => (again ? earlier.at(-1) : undefined),
};

function onRequest({ call: facts }: StepOf<"request">, situation: Situation): { events: Draft[]; requestedId: string } {
  const repeated = firstFound(repeatRules, { facts, earlier: callsFromThisPayload(facts, situation) }, situation);
  if (repeated) return { events: [], requestedId: repeated.actionId };
  const { call, request } = opening(facts, {}, situation);
  return { events: [request], requestedId: call.actionId };
}

/** The calls that a result could belong to, oldest first. */
interface Candidates {
  /** Those with its call id or, where the client gives none, to its tool. */
  readonly related: readonly Call[];
  readonly open: readonly Call[];
  /** Open, and with the result's own input. */
  readonly same: readonly Call[];
  readonly facts: RequestFacts;
}

/** Whether a call was closed with no result from its tool. Such a call may still turn out to have run. */
const isUnreported = ({ closed }: Call): boolean => closed?.reported === false;

const rulesWithCallId: Rules<Candidates> = {
  openWithThatInput: ({ same }) => same[0],
  openButRewritten: ({ open }) => open[0],
  ranAfterAll: ({ related }) => related.findLast(isUnreported),
};

const rulesWithoutCallId: Rules<Candidates> = {
  openWithThatInput: ({ same }) => same[0],
  ranAfterAll: ({ related, facts }) =>
    related.findLast((call) => isUnreported(call) && call.request.inputDigest === facts.inputDigest),
  onlyOpenCallButRewritten: ({ open }) => (open.length === 1 ? open[0] : undefined),
};

function onResult({ call: facts, outcome }: StepOf<"result">, situation: Situation): Draft[] {
  const { callId, name, inputDigest } = facts;
  const related = callsWhere(situation.session, ({ request }) =>
    callId ? request.callId === callId : request.name === name,
  );
  const open = related.filter((call) => !call.closed);
  const candidates = { related, open, same: open.filter((call) => call.request.inputDigest === inputDigest), facts };
  if (isRepeatedResult(candidates, situation)) return [];

  const call = firstFound(callId ? rulesWithCallId : rulesWithoutCallId, candidates, situation);
  const result = { ...outcome, inputDigest, ambiguous: isAmbiguous(call, candidates) };
  if (!call) return inferring(facts, "result", result, situation);
  const isRewritten = call.request.inputDigest !== inputDigest;
  return [closing(call, "result", { ...result, tool: isRewritten ? facts.tool : undefined })];
}

/** A result is a repeat if the same payload has closed a call, and no call that could produce it has opened since. */
function isRepeatedResult({ related, open, same, facts }: Candidates, situation: Situation): boolean {
  const answered = related.findLast(({ closed }) => closed?.source === situation.hookRun.source);
  if (!answered) return false;
  const isNewer = ({ place }: Call): boolean => place > (answered.closed?.place ?? 0);
  if (situation.hookRun.isStamped) return true;
  return predates(answered, situation) || !(facts.callId ? open : same).some(isNewer);
}

/** Without a call id, a result is ambiguous if several open calls could have produced it. */
function isAmbiguous(call: Call | undefined, { open, same, facts }: Candidates): boolean {
  if (facts.callId) return false;
  return call ? same.length > 1 || call.doubted === true : open.length > 1;
}

/** Makes both events for an outcome whose request no hook saw. The request is marked as inferred. */
function inferring(
  facts: RequestFacts,
  label: string,
  outcome: Parameters<typeof closing>[2],
  situation: Situation,
): Draft[] {
  const { call, request } = opening(facts, { inferred: true }, situation);
  return [request, closing(call, label, outcome)];
}

/**
 * Handles the client's word that a call is over. Inputs are not matched here, because this payload has the model's
 * original input and the other hooks get a normalised one.
 */
function onOver({ call: facts, outcome }: StepOf<"over">, situation: Situation): Draft[] {
  const related = callsWhere(situation.session, ({ request }) => request.callId === facts.callId);
  const open = related.find((call) => !call.closed);
  if (open) return [givingUp(open, "stopped")];
  const last = related.at(-1);
  const reusesId =
    outcome.phase === "failed" &&
    last?.closed?.phase === "completed" &&
    last.request.name !== facts.name &&
    related.every((call) => call.request.inputDigest !== facts.inputDigest);
  return !last || reusesId ? inferring(facts, "over", outcome, situation) : [];
}

/** Which of the calls that are still waiting a permission prompt is for. */
const promptRules: Rules<{ step: StepOf<"prompt">; waiting: readonly Call[] }> = {
  showsItsSubject: ({ step, waiting }) => waiting.find(({ subject }) => subject === step.subject),
  oldestThatItCouldBe({ step, waiting }, { session, hookRun }) {
    const isRepeat = session.promptSources.has(hookRun.source);
    return isRepeat || (!step.names && waiting.length > 1) ? undefined : waiting[0];
  },
};

function onPermissionPrompt(step: StepOf<"prompt">, situation: Situation): Draft[] {
  const waiting = openCalls(situation.session).filter(
    ({ personAsked, request }) => !personAsked && (step.names?.includes(request.name ?? "") ?? true),
  );
  const call = firstFound(promptRules, { step, waiting }, situation);
  return call ? [drafted(call, "asked", { cause: "person_asked", tool: { personAsked: true } })] : [];
}

const echoMicros = 2e6;

/** Logs a person's prompt. It drops a copy that a second hook delivers, but keeps the same words typed again later. */
function onPersonsPrompt({ session, late, hookRun, terms }: Situation): Draft[] {
  const { lastPrompt: last, prompts, events } = session;
  const { source, seenAtMicros } = hookRun;
  const isEcho =
    last?.source === source &&
    (hookRun.isStamped === true || (last.place === events - 1 && seenAtMicros - last.atMicros < echoMicros));
  const isReplayed = late && last !== undefined && seenAtMicros <= last.atMicros;
  if (terms.content === "none" || isEcho || isReplayed) return [];
  return [{ id: derivedId("evt", source, promptCause, prompts), kind: "session", cause: promptCause }];
}

/**
 * Closes the calls that never got a result. A subagent's calls stay open at a turn's end, because it may still be
 * working.
 */
function onEnd(cause: "turn_ended" | "session_ended", situation: Situation): Draft[] {
  const { session } = situation;
  const isLast = cause === "session_ended";
  const cut = openCalls(session).filter(({ request }) => isLast || !request.tool?.subagent);
  return [
    ...cut.map((call) => givingUp(call, cause)),
    ...(isLast && !session.ended ? [noting(situation, "session", cause)] : []),
  ];
}

/** Links the client's session to the `ledger wrap` run that it is under, with a note in each of the two sessions. */
export function runNotes({ session, hookRun: { source, sessionId, runSessionId } }: Situation): Draft[] {
  if (!sessionId || !runSessionId || [sessionId, session.runSessionId].includes(runSessionId)) return [];
  const note = (cause: string): Draft => ({
    id: derivedId("evt", source, cause, runSessionId),
    kind: "session",
    cause,
  });
  return [
    { ...note(clientSessionCause), sessionId: runSessionId, name: sessionId },
    { ...note(runSessionCause), name: runSessionId },
  ];
}
