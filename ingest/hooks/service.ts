import { Recent } from "../../infra/recent.js";
import { report } from "../../infra/report.js";
import { type HookInstall, type HookProviderId, healthEvent } from "../../ledger/hooks/installs.js";
import { type Lease, leaseOfToken, permit, renewLease } from "../../ledger/records/leases.js";
import { ledgerAttestation } from "../../ledger/records/record.js";
import { isRetryable, LedgerError, messageOf } from "../../proto/errors.js";
import { type Event, encodeEvent } from "../../proto/event.js";
import type { GateAnswer } from "../control/gate.js";
import type { SpoolHandler } from "../spool/drain.js";
import type { SpoolItem } from "../spool/spool.js";
import { attachStored, storeContent } from "./content.js";
import { addDecision, addFaultDenial, digestReply, type Fault, faultReply } from "./denial.js";
import type { HookHost } from "./host.js";
import type { HookDialect } from "./provider.js";
import { Recorder } from "./recorder.js";
import type { Call } from "./session.js";
import { type Reading, readPayload } from "./sighting.js";
import { type SpooledSighting, sightingIn } from "./spooled.js";
import { toolCallOf } from "./tool-call.js";

const dayMillis = 86_400_000;
/** A hook's lease ends after this long without use. */
export const hookLeaseMillis = 90 * dayMillis;
const hookScopes = { scopes: ["hook:observe", "hook:control"] } as const;

export interface Delivery {
  readonly payload: Buffer;
  /** The handler's process id. */
  readonly id: string;
  /** The client waits for an answer, and obeys it. */
  readonly gated: boolean;
  readonly startedIn: string | undefined;
}

/** Turns handlers' payloads into entries and, under control, into replies. */
export class HookService {
  readonly selfTests = new Recent<string, true>(64);
  readonly #host: HookHost;
  readonly #dialects: Record<HookProviderId, HookDialect>;
  readonly #onLogged: (install: HookInstall, index: number) => void;
  readonly #recorder: Recorder;
  /** A repeated request gets the reply that its decision binds. */
  readonly #replies = new Recent<string, string>(1024);
  readonly #recording = new Set<string>();

  constructor(
    host: HookHost,
    dialects: Record<HookProviderId, HookDialect>,
    onLogged: (install: HookInstall, index: number) => void,
  ) {
    this.#host = host;
    this.#dialects = dialects;
    this.#onLogged = onLogged;
    this.#recorder = new Recorder(host);
  }

  /** The install that a token belongs to, if its lease holds. */
  async authorize(token: string, gated: boolean): Promise<HookInstall> {
    const need = gated ? ({ scopes: ["hook:control"] } as const) : hookScopes;
    const lease = permit(leaseOfToken(await this.#host.leases.current(), token), need, Date.now());
    const install = (await this.#host.installs.current()).get(lease.id);
    if (!install)
      throw new LedgerError("lease_forbidden", 'this is not the lease of a hook. Run "ledger hooks install".');
    this.#renew(lease);
    return install;
  }

  /** Resolves, once every event has its receipt, with the exact text for the client. */
  async deliver(install: HookInstall, delivery: Delivery): Promise<string> {
    const { agent, leaseId } = install;
    const { vault } = this.#host;
    const dialect = this.#dialects[install.provider];
    const digestKey = this.#host.digestKey(agent);
    const reading = readPayload(delivery.payload, dialect, { origin: this.#host.origin, digestKey }, delivery.id);
    const { sighting } = reading;
    if (sighting.selfTest) this.selfTests.set(sighting.selfTest, true);
    if (sighting.steps.length === 0) return "";

    let reply = "";
    let decided: { actionId: string; answer: GateAnswer } | undefined;
    const recorded = this.#recorder.record({ agent, leaseId, channel: "hook" }, sighting.sessionId, async (pair) => {
      const pairing = pair(sighting, install);
      if (vault && install.content === "redacted") await storeContent(vault, reading, pairing.events);
      if (!delivery.gated || !reading.needsAnswer) return;
      const call = pairing.requested ?? pairing.open({ name: "unknown" }, { inferred: true });
      if (call.ruling || call.closed) {
        reply = this.#replyAgain(call, dialect);
        return;
      }
      const answer = await this.#decide(reading, call, install, delivery.startedIn);
      decided = { actionId: call.actionId, answer };
      reply = dialect.reply(answer);
      addDecision(pairing, call, { ...answer.decision, replyDigest: digestReply(digestKey, reply) });
    });
    const index = await recorded.catch((error: unknown) => {
      decided?.answer.settle(false);
      throw error;
    });
    decided?.answer.settle(true);
    if (decided) this.#replies.set(decided.actionId, reply);
    this.#logged(install, index);
    return reply;
  }

  /** Logs spooled sightings as late, each judged by its lease as that stood when it was spooled. */
  async drain(items: readonly SpoolItem[]): ReturnType<SpoolHandler> {
    const [leases, installs] = await Promise.all([this.#host.leases.current(), this.#host.installs.current()]);
    const hopeless = [];
    const runs: {
      install: HookInstall;
      sessionId?: string;
      leaseId?: string;
      spooled: Map<string, SpooledSighting>;
    }[] = [];
    for (const item of items) {
      const spooled = sightingIn(item);
      const { sessionId, selfTest } = spooled.sighting;
      const install = installs.get(spooled.leaseId);
      const refusal = refusalOf(leases.get(spooled.leaseId), item.spooledAt);
      // A denial for a bad lease must be logged too, so it goes in on the word of the home's own spool.
      if (!install || (refusal && !spooled.denial)) {
        hopeless.push({ name: item.name, cause: refusal ?? "lease_unknown" });
        continue;
      }
      if (selfTest) this.selfTests.set(selfTest, true);
      const leaseId = refusal ? undefined : install.leaseId;
      const last = runs.at(-1);
      if (last?.install === install && last.sessionId === sessionId && last.leaseId === leaseId)
        last.spooled.set(item.name, spooled);
      else runs.push({ install, sessionId, leaseId, spooled: new Map([[item.name, spooled]]) });
    }

    for (const { install, sessionId, leaseId, spooled } of runs) {
      try {
        const from = { agent: install.agent, leaseId, channel: "hook", late: true } as const;
        const index = await this.#recorder.record(from, sessionId, (pair) => {
          for (const { sighting, denial, stored } of spooled.values()) {
            const pairing = pair(sighting, install);
            if (stored) attachStored(stored, pairing.events);
            if (denial) addFaultDenial(pairing, denial);
          }
        });
        await this.#discardUnused(sessionId, [...spooled.values()]);
        const lease = leases.get(leaseId ?? "");
        if (lease) this.#renew(lease);
        if (lease) this.#logged(install, index);
      } catch (error) {
        const { status, code } = LedgerError.of(error);
        if (isRetryable(status)) throw error;
        hopeless.push(...[...spooled.keys()].map((name) => ({ name, cause: code })));
      }
    }
    return hopeless;
  }

  /** A repeat's copy belongs to no action, so erasing its action would not find it. */
  async #discardUnused(sessionId: string | undefined, spooled: readonly SpooledSighting[]): Promise<void> {
    const all = spooled.flatMap(({ stored }) => stored ?? []);
    if (all.length === 0 || !sessionId) return;
    const used = new Set(
      [...this.#host.recall(sessionId)].flatMap(({ event }) => event.content ?? []).map(({ digest }) => digest),
    );
    for (const { actionId, contents } of all)
      if (!Object.values(contents).some(({ digest }) => used.has(digest))) await this.#host.vault?.discard(actionId);
  }

  async #decide(
    reading: Reading,
    call: Call,
    install: HookInstall,
    startedIn: string | undefined,
  ): Promise<GateAnswer> {
    const { gate } = this.#host;
    const { happenings, sighting, cwd = startedIn } = reading;
    if (happenings[0]?.type !== "request" || !cwd) return faultAnswer("payload_unreadable");
    if (!gate) return faultAnswer("ledger_error");
    const dialect = this.#dialects[install.provider];
    const ids = { sessionId: sighting.sessionId, actionId: call.actionId };
    return gate.decide(toolCallOf(happenings[0].use, ids, install, dialect, { cwd, startedIn }), dialect.controls);
  }

  #replyAgain({ actionId, ruling, closed }: Call, dialect: HookDialect): string {
    if (closed || !ruling) return dialect.reply(faultReply("ledger_timeout"));
    const message = "Evidence Ledger's policy asks for approval of this call.";
    return this.#replies.get(actionId) ?? dialect.reply({ ruling, message, nativeAllow: false });
  }

  #renew({ id, expiresAt }: Lease): void {
    const wanted = Date.now() + hookLeaseMillis;
    if (wanted - expiresAt > dayMillis) this.#recordOnce(`renew ${id}`, () => renewLease(id, wanted));
  }

  #logged(install: HookInstall, eventIndex: number | undefined): void {
    if (eventIndex === undefined) return;
    this.#onLogged(install, eventIndex);
    if (install.health.some((change) => change.eventIndex !== undefined)) return;
    this.#recordOnce(`first ${install.leaseId}`, () =>
      healthEvent(install, { state: "observed", reasons: [], eventIndex }),
    );
  }

  /** Logs a record without holding the agent up. If that fails, the next event tries again. */
  #recordOnce(purpose: string, event: () => Event): void {
    if (this.#recording.has(purpose)) return;
    this.#recording.add(purpose);
    this.#host
      .submit(ledgerAttestation, [{ bytes: encodeEvent(event()) }])
      .catch((error: unknown) => report("warn", "a hook's record must wait", { cause: messageOf(error) }))
      .finally(() => this.#recording.delete(purpose));
  }
}

function faultAnswer(fault: Fault): GateAnswer {
  return { ...faultReply(fault), decision: { ruling: "deny", reasons: [fault] }, settle() {} };
}

function refusalOf(lease: Lease | undefined, at: number): string | undefined {
  try {
    permit(lease, hookScopes, at);
    return undefined;
  } catch (error) {
    return LedgerError.of(error).code;
  }
}
