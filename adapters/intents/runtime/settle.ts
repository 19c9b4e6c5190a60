// Finds out how an attempt ended, from its request in the log and the vendor's state. It sends no write.
import { isoTime } from "../../../proto/time.js";
import { fromFacts } from "../capabilities/facts.js";
import { dispatchOf, type Variables } from "../credentials.js";
import { failureOf } from "../failure.js";
import { type Attempt, conclude, markerOf, type Outcome, recall } from "./attempt.js";
import { accepted, inTime } from "./dispatch.js";
import { errorOf, type IntentResult, identityOf } from "./intent.js";
import type { IntentLog } from "./intent-log.js";
import type { Providers } from "./providers.js";
import { handlerFor, targetOf } from "./resolve.js";

export interface Surroundings {
  readonly intentLog: IntentLog;
  readonly providers: Providers;
  readonly variables: Variables;
  /** How long past its deadline an effect may still appear at a vendor. */
  readonly settleAfterMillis: number;
  now(): number;
}

/** The attempt's result, which is `unknown` while nothing is proved. */
export async function settle(world: Surroundings, attempt: Attempt, timeoutMillis: number): Promise<IntentResult> {
  const { agent, actionId, request } = attempt;
  const { provider: id, facts, resource, deadlineMicros = 0 } = request.intent ?? {};
  const inconclusive = (code: string, why: string): IntentResult => ({
    ...{ status: "unknown", actionId, provider: id },
    error: errorOf("unknown", code, why),
  });
  let redact = (text: string): string => text;
  try {
    const provider = await world.providers.named(id);
    const handler = handlerFor(provider, request.name);
    if (attempt.outcome) return recall(attempt.outcome, handler?.capability);
    if (!provider || !handler)
      return inconclusive("config_invalid", `there is no provider ${id} for ${request.name}. Configure it again.`);
    if (targetOf(handler, facts) !== resource)
      return inconclusive("config_invalid", `it went to ${resource}, but ${id} now maps it elsewhere. Map it back.`);

    const { capability } = handler;
    const deadline = deadlineMicros / 1000;
    const settlesAt = deadline + world.settleAfterMillis;
    // Decide this before searching, because an effect could appear on a page that has already been read.
    const settled = world.now() >= settlesAt;
    const dispatch = dispatchOf(provider.credential, world.variables, timeoutMillis);
    redact = dispatch.redact;
    const call = {
      ...{ ...dispatch, patient: true, actionId, settled, traits: [], claims: ["execution"] },
      actor: request.claimedAgent ?? identityOf(agent),
      marker: markerOf(world.intentLog.digestKey(agent), request),
      attempt: { from: (request.timeMicros ?? 0) / 1000, deadline, until: settlesAt },
    };
    const search = capability.mutating ? handler.reconcile : async () => undefined;
    if (!search) return inconclusive("execution_failed", `${id} cannot reconcile ${request.name}. Check by hand.`);
    const found = await inTime(search(fromFacts(facts, capability.facts?.input), call), call);
    if (!found && !settled)
      return inconclusive("timeout", `there is no sign of it yet. Reconcile after ${isoTime(settlesAt * 1000)}.`);
    const outcome = found ? accepted(handler, found, call) : capability.mutating ? absent : answerLost;
    return await conclude(world.intentLog, attempt, outcome, capability);
  } catch (thrown) {
    if (attempt.outcome) return recall(attempt.outcome, undefined);
    const { code, message } = failureOf(thrown, redact);
    return inconclusive(code, message);
  }
}

const absent: Outcome = {
  status: "failed",
  evidence: { type: "state_observation" },
  error: errorOf("failed", "timeout", "it never took effect. It is safe to send again."),
};

const answerLost: Outcome = {
  status: "failed",
  error: errorOf("failed", "timeout", "its caller ended before the answer came. It changed nothing."),
};
