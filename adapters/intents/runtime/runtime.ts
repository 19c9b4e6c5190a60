import { waitFor } from "../../../infra/wait.js";
import { digestValue } from "../../../ledger/digests.js";
import { LedgerError } from "../../../proto/errors.js";
import { boundedName, type Event } from "../../../proto/event.js";
import { newId } from "../../../proto/ids.js";
import { problemIn } from "../capabilities/capability.js";
import { defaultTimeouts, dispatchOf } from "../credentials.js";
import { invalid } from "../failure.js";
import {
  type Attempt,
  actionIdOf,
  conclude,
  keyDigestOf,
  lastAttempt,
  markerOf,
  outcomeEvent,
  readAttempt,
} from "./attempt.js";
import { dispatch } from "./dispatch.js";
import { type Grant, isGranted } from "./grants.js";
import { errorOf, type Intent, type IntentResult, identityOf, intentSchema, requireAgent } from "./intent.js";
import { type Route, resolve } from "./resolve.js";
import { type Surroundings, settle } from "./settle.js";
import { actionPrefix } from "./unsettled.js";

export interface RuntimeSettings extends Surroundings {
  readonly grants: readonly Grant[];
  /** Agent ids for the actors that are not agents. */
  readonly actors?: Readonly<Record<string, string>> | undefined;
}

/** Carries out intents, each at most once, and only after its request is in the log. */
export class Runtime {
  readonly settings: RuntimeSettings;

  constructor(settings: RuntimeSettings) {
    this.settings = settings;
  }

  /** It never throws: whatever went wrong is in the result. */
  async execute(asked: Intent): Promise<IntentResult> {
    const parsed = intentSchema.safeParse(asked);
    if (!parsed.success) return denied(invalid(`${problemIn(parsed.error, "intent")}. See docs/reference/intents.md.`));
    const intent = parsed.data;
    let agent: string | undefined;
    try {
      agent = requireAgent(intent.actor, this.settings.actors);
      return await this.#once(agent, intent, await this.#admit(agent, intent));
    } catch (error) {
      return agent ? this.#deny(agent, intent, LedgerError.of(error)) : denied(LedgerError.of(error));
    }
  }

  /** Settles every intent in the log that has no known outcome, or one of them, without repeating any. */
  async reconcile(only: { actionId?: string | undefined } = {}): Promise<IntentResult[]> {
    const { intentLog } = this.settings;
    const results = [];
    for (const { agent, actionId } of intentLog.unsettled()) {
      const attempt = (only.actionId ?? actionId) === actionId && readAttempt(intentLog, agent, actionId);
      if (attempt) results.push(await settle(this.settings, attempt, defaultTimeouts.reconcileMillis));
    }
    return results;
  }

  /** What became of an actor's key, settled if need be. It gives nothing if the key was never used. */
  async recall(actor: string, idempotencyKey: string): Promise<IntentResult | undefined> {
    const { intentLog, actors } = this.settings;
    const agent = requireAgent(actor, actors);
    const { last } = lastAttempt(intentLog, agent, keyDigestOf(intentLog.digestKey(agent), idempotencyKey));
    return last && settle(this.settings, last, defaultTimeouts.reconcileMillis);
  }

  async #admit(agent: string, intent: Intent): Promise<Route> {
    const { grants, providers, intentLog } = this.settings;
    if (!isGranted(grants, intent.actor, intent.capability)) {
      const message = `no grant lets ${intent.actor} use ${JSON.stringify(intent.capability)}. Add one under grants.`;
      throw new LedgerError("authority_denied", message);
    }
    intentLog.refuseFrozen(agent);
    return resolve(providers, intent);
  }

  async #once(agent: string, intent: Intent, route: Route): Promise<IntentResult> {
    const { intentLog, variables, now } = this.settings;
    const { provider, handler, facts, target } = route;
    const agentKey = intentLog.digestKey(agent);
    const keyDigest = keyDigestOf(agentKey, intent.idempotencyKey ?? newId("key"));
    const usual = intent.capability.startsWith("reasoning.") ? defaultTimeouts.modelMillis : defaultTimeouts.toolMillis;
    const timeoutMillis = Math.min(provider.timeoutMillis ?? usual, intent.timeoutMillis ?? Number.POSITIVE_INFINITY);

    for (;;) {
      const { last, count } = lastAttempt(intentLog, agent, keyDigest);
      if (last && last.outcome?.phase !== "failed") {
        const earlier = await this.#repeat(last, intent, timeoutMillis);
        if (earlier.status !== "failed" || earlier.warnings) return earlier;
        // Time has passed, in which the agent may have been frozen.
        intentLog.refuseFrozen(agent);
        continue;
      }
      const actionId = actionIdOf(keyDigest, count + 1);
      const time = dispatchOf(provider.credential, variables, timeoutMillis);
      const deadlineMicros = Math.ceil(now() + timeoutMillis) * 1000;
      const request = {
        ...this.#request(agent, actionId, intent),
        intent: { provider: provider.id, keyDigest, resource: target, facts, deadlineMicros },
      };
      await intentLog.record(agent, [request]);
      // Callers with the same key send the same event id but their own call id, so the logged call id shows who won.
      const attempt = readAttempt(intentLog, agent, actionId);
      if (!attempt)
        throw new LedgerError("entries_omitted", 'its request is not in the log. Run "ledger verify --all".');
      if (attempt.request.callId !== request.callId) continue;

      const { profile, traits = [] } = intent;
      const claims = [...new Set(["execution", ...(intent.claims ?? [])])];
      const marker = markerOf(agentKey, request);
      const call = { ...time, actionId, actor: identityOf(intent.actor), profile, traits, claims, marker };
      return conclude(intentLog, attempt, await dispatch(route, call), handler.capability);
    }
  }

  /** Answers a key that is taken: waits for its attempt to end, and then settles it. */
  async #repeat(attempt: Attempt, intent: Intent, timeoutMillis: number): Promise<IntentResult> {
    const { intentLog, now } = this.settings;
    const { agent, actionId, request } = attempt;
    const { digest } = digestValue(intentLog.digestKey(agent), request, intent.input);
    if (request.name !== intent.capability || request.inputDigest !== digest)
      throw invalid(`this idempotency key was used for another request, ${actionId}. Give each request its own key.`);
    const inFlightMillis = Math.min(timeoutMillis, (request.intent?.deadlineMicros ?? 0) / 1000 - now());
    const ended = (): Attempt | undefined => {
      const latest = readAttempt(intentLog, agent, actionId);
      return latest?.outcome || latest?.unknown ? latest : undefined;
    };
    const latest = (await waitFor(ended, inFlightMillis, 50)) ?? attempt;
    return { ...(await settle(this.settings, latest, timeoutMillis)), repeated: true };
  }

  /** A refusal is logged as an action of its own, so it does not use up the key. */
  async #deny(agent: string, intent: Intent, error: LedgerError): Promise<IntentResult> {
    const { intentLog } = this.settings;
    const result = denied(error);
    if (error.code === "ledger_unavailable") return result;
    try {
      const actionId = newId(actionPrefix);
      const request = this.#request(agent, actionId, intent);
      // Only a name from the vocabulary goes into the log, which holds no content.
      const isName = /^[a-z][\w-]*(\.[\w-]+){1,4}$/.test(intent.capability);
      const named = { ...request, name: isName ? request.name : undefined };
      await intentLog.record(agent, [named, outcomeEvent(intentLog.digestKey(agent), named, result)]);
      return { ...result, actionId };
    } catch {
      return result;
    }
  }

  #request(agent: string, actionId: string, intent: Intent): Event {
    const { intentLog, now } = this.settings;
    const scope = { callId: newId("inv"), sessionId: intent.session && intentLog.sessionId(intent.session) };
    const { digest, bytes } = digestValue(intentLog.digestKey(agent), scope, intent.input);
    const actor = identityOf(intent.actor);
    return {
      ...{ id: `${actionId}.requested`, kind: "intent", phase: "requested", actionId, ...scope },
      parentActionId: intent.parentActionId,
      name: intent.capability,
      timeMicros: now() * 1000,
      inputDigest: digest,
      inputBytes: bytes,
      claimedAgent: actor === identityOf(agent) ? undefined : boundedName(actor),
    };
  }
}

function denied({ code, message }: LedgerError): IntentResult {
  return { status: "denied", error: errorOf("denied", code, message) };
}
