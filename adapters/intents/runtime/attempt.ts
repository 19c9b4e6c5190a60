// An attempt is one action in the log. A key gets a further attempt only after the last has provably failed.

import { derivedId, digestValue, keyedDigest } from "../../../ledger/digests.js";
import { boundedName, type Event, nowMicros } from "../../../proto/event.js";
import { codePattern, newId } from "../../../proto/ids.js";
import { limits } from "../../../proto/limits.js";
import type { Capability } from "../capabilities/capability.js";
import { factsOf, fromFacts } from "../capabilities/facts.js";
import type { Evidence } from "../provider.js";
import { errorOf, type IntentResult } from "./intent.js";
import type { IntentLog } from "./intent-log.js";
import { actionPrefix, isKnownOutcome } from "./unsettled.js";

export interface Attempt {
  readonly agent: string;
  readonly actionId: string;
  readonly request: Event;
  /** Its known outcome, if it has one. */
  readonly outcome?: Event | undefined;
  /** The dispatch ended without learning whether the intent took effect. */
  readonly unknown?: boolean;
}

/** A result, with what only the log wants to know of it. */
export interface Outcome extends IntentResult {
  readonly llm?: Event["llm"];
  readonly durationMs?: number;
}

export function keyDigestOf(agentKey: Uint8Array, idempotencyKey: string): string {
  return keyedDigest(agentKey, `intent key v1\0${idempotencyKey}`);
}

/** The marker that is left at the vendor with an effect. It is keyed, so nobody can plant it there in advance. */
export function markerOf(agentKey: Uint8Array, { intent }: Event): string {
  return keyedDigest(agentKey, `intent marker v1\0${intent?.keyDigest}`).slice(-43);
}

export function actionIdOf(keyDigest: string, number: number): string {
  return derivedId(actionPrefix, keyDigest) + (number === 1 ? "" : `.${number}`);
}

export function readAttempt(intentLog: IntentLog, agent: string, actionId: string): Attempt | undefined {
  const events = intentLog.events(agent, actionId);
  const request = events.find(({ phase }) => phase === "requested");
  const outcome = events.find(({ phase }) => phase === "completed") ?? events.find(isKnownOutcome);
  return request && { agent, actionId, request, outcome, unknown: events.some(({ phase }) => phase === "unknown") };
}

/** A key's newest attempt, and how many it has had. */
export function lastAttempt(intentLog: IntentLog, agent: string, keyDigest: string): { last?: Attempt; count: number } {
  let last: Attempt | undefined;
  for (let count = 0; ; count += 1) {
    const next = readAttempt(intentLog, agent, actionIdOf(keyDigest, count + 1));
    if (!next) return { last, count };
    last = next;
  }
}

export function outcomeEvent(agentKey: Uint8Array, request: Event, outcome: Outcome, capability?: Capability): Event {
  const { actionId, callId, sessionId, parentActionId, name, intent } = request;
  const { status, output, evidence } = outcome;
  const digested = output && digestValue(agentKey, request, output);
  const facts = factsOf(output, capability?.facts?.output);
  const fits = facts.length <= limits.intentFacts && facts.every((fact) => fact === boundedName(fact));
  return {
    ...{ actionId, callId, sessionId, parentActionId, name },
    // Every known outcome has one id, so that a dispatch and a reconciler cannot both end an attempt.
    id: `${actionId}.${status === "unknown" ? "unknown" : "outcome"}`,
    kind: "intent",
    phase: status,
    timeMicros: nowMicros(),
    durationMs: outcome.durationMs,
    outputDigest: digested?.digest,
    outputBytes: digested?.bytes,
    cause: outcome.error?.code ?? outcome.warnings?.find((code) => codePattern.test(code)),
    llm: outcome.llm,
    intent: {
      provider: intent?.provider,
      keyDigest: intent?.keyDigest,
      evidence: evidence?.type,
      resource: evidence?.resource && boundedName(evidence.resource),
      facts: fits ? facts : undefined,
    },
  };
}

/** Logs an outcome, and gives the result that stands, which is the log's if someone else ended the attempt first. */
export async function conclude(
  intentLog: IntentLog,
  { agent, actionId, request }: Attempt,
  outcome: Outcome,
  capability: Capability,
): Promise<IntentResult> {
  const { llm: _, durationMs: __, ...rest } = outcome;
  const result = { ...rest, actionId, provider: request.intent?.provider };
  const warned = (code: string): IntentResult => ({ ...result, warnings: [...(result.warnings ?? []), code] });
  try {
    const event = outcomeEvent(intentLog.digestKey(agent), request, outcome, capability);
    if (!(await intentLog.recordOrSpool(agent, event))) return warned("outcome_spooled");
    const recorded = readAttempt(intentLog, agent, actionId)?.outcome;
    if (!recorded || recorded.phase === outcome.status) return result;
    if (outcome.status !== "completed") return recall(recorded, capability);
    // It took effect after it was settled as failed. The log must show that conflict.
    await intentLog.recordOrSpool(agent, { ...event, id: newId("evt") });
    return result;
  } catch {
    // The caller must still hear what the vendor did. The request is in the log, for reconciling to find.
    return warned("outcome_not_logged");
  }
}

/** A known outcome, as far as the log holds it. */
export function recall({ actionId, phase, cause, intent }: Event, capability: Capability | undefined): IntentResult {
  const type = intent?.evidence;
  const evidence: Evidence | undefined =
    type === "provider_receipt" || type === "state_observation" ? { type, resource: intent?.resource } : undefined;
  const known = { actionId, provider: intent?.provider, evidence };
  if (phase !== "completed") {
    const status = phase === "denied" ? phase : "failed";
    return { status, ...known, error: errorOf(status, cause ?? "execution_failed", "it did not take effect.") };
  }
  const output =
    capability?.facts && capability.output.safeParse(fromFacts(intent?.facts, capability.facts.output)).data;
  return { status: phase, ...known, output, warnings: cause ? [cause] : undefined };
}
