// The real runtime around one provider and a fresh vendor, with its log in memory and a clock that can skip ahead.
import { randomBytes } from "node:crypto";
import type { Event } from "../../../proto/event.js";
import type { Fields } from "../capabilities/capability.js";
import type { Call, Completion, Implementation, Provider } from "../provider.js";
import type { Intent, IntentResult } from "../runtime/intent.js";
import type { IntentLog } from "../runtime/intent-log.js";
import { Providers } from "../runtime/providers.js";
import { Runtime } from "../runtime/runtime.js";
import { isKnownOutcome } from "../runtime/unsettled.js";
import { type SimulatedVendor, simulateVendor, type VendorApi } from "./vendor.js";

export type Sample = Pick<Intent, "capability" | "input" | "profile" | "traits" | "claims">;

/** What a provider returned or threw, before the runtime checked or cleaned it. */
export interface Said {
  readonly handler: Implementation;
  readonly call: Call;
  readonly completion?: Completion | undefined;
  readonly error?: unknown;
}

const settleAfterMillis = 60_000;

export class Trial {
  readonly vendor: SimulatedVendor;
  readonly runtime: Runtime;
  readonly said: Said[] = [];
  readonly log: Event[] = [];
  #skippedMillis = 0;

  static async start(api: VendorApi, providerAt: (url: string) => Provider): Promise<Trial> {
    const vendor = await simulateVendor(api);
    try {
      return new Trial(vendor, providerAt(vendor.url));
    } catch (error) {
      await vendor.close();
      throw error;
    }
  }

  constructor(vendor: SimulatedVendor, provider: Provider) {
    this.vendor = vendor;
    const watched = { ...provider, implements: provider.implements.map((handler) => this.#watched(handler)) };
    const variables = (): string => vendor.token;
    this.runtime = new Runtime({
      intentLog: memoryIntentLog(this.log),
      providers: new Providers([watched], variables),
      grants: [{ actors: ["*"], capabilities: ["*"] }],
      now: () => Date.now() + this.#skippedMillis,
      variables,
      settleAfterMillis,
    });
  }

  /** Every call in one trial has the same key, unless it gives another. */
  execute(sample: Sample & Partial<Intent>): Promise<IntentResult> {
    return this.runtime.execute({ actor: "harness", idempotencyKey: "the key", timeoutMillis: 20_000, ...sample });
  }

  /** Reconciles as if the deadline and the settle window had passed. */
  reconcileLater(): Promise<IntentResult[]> {
    this.#skippedMillis += 2 * settleAfterMillis;
    return this.runtime.reconcile();
  }

  #watched(handler: Implementation): Implementation {
    const watch = async <Answer extends Completion | undefined>(
      call: Call,
      work: () => Promise<Answer>,
    ): Promise<Answer> => {
      try {
        const completion = await work();
        this.said.push({ handler, call, completion });
        return completion;
      } catch (error) {
        this.said.push({ handler, call, error });
        throw error;
      }
    };
    const { execute, reconcile } = handler;
    return {
      ...handler,
      execute: (input: Fields, call) => watch(call, () => execute(input, call)),
      reconcile: reconcile && ((facts, call) => watch(call, () => reconcile(facts, call))),
    };
  }
}

function memoryIntentLog(log: Event[]): IntentLog {
  const key = randomBytes(32);
  const events = (_: string, actionId: string | undefined): Event[] =>
    log.filter((event) => event.actionId === actionId);
  const record = async (_: string, fresh: readonly Event[]): Promise<void> =>
    void log.push(...fresh.filter(({ id }) => !log.some((event) => event.id === id)));
  return {
    digestKey: () => key,
    sessionId: (session) => session,
    refuseFrozen() {},
    events,
    record,
    recordOrSpool: (agent, event) => record(agent, [event]).then(() => true),
    unsettled: () =>
      log
        .filter(({ phase, actionId }) => phase === "requested" && !events("", actionId).some(isKnownOutcome))
        .map(({ actionId = "" }) => ({ agent: "harness", actionId })),
  };
}
