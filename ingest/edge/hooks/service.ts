import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { type HookInstall, type HookProviderId, installsAt } from "../../../ledger/state/installs.js";
import { leaseOfToken, permit, type Scope } from "../../../ledger/state/leases.js";
import { LedgerError } from "../../../proto/errors.js";
import { nowMicros } from "../../../proto/event.js";
import type { SpoolHandler } from "../delivery/drain.js";
import type { SpoolItem } from "../delivery/spool.js";
import type { GateAnswer } from "../gate/gate.js";
import type { TranscriptSources } from "../transcripts/facts.js";
import { TranscriptFollower } from "../transcripts/follower.js";
import { storeContent } from "./content.js";
import { addDecision, digestReply, type Fault, faultReply, heldReply } from "./denial.js";
import { type Attribution, attributionOf, otherAgentOf } from "./guests.js";
import { type Reading, readPayload } from "./hook-run.js";
import type { HookHost } from "./host.js";
import { drainHookRuns } from "./late.js";
import { Maintenance, type OnLogged } from "./maintenance.js";
import { OpenSessions } from "./open-sessions.js";
import type { HookDialect } from "./provider.js";
import type { Call } from "./session.js";
import { projectRootOf, toolCallOf } from "./tool-call.js";
import { addWarning } from "./warning.js";
import { type PairedPayload, tellWatchers } from "./watcher.js";

export interface Delivery {
  readonly payload: Buffer;
  /** The handler's process id. */
  readonly id: string;
  /** The client waits for an answer, and obeys it. */
  readonly gated: boolean;
  /** How much longer the handler can wait for an approval. One from an older version cannot wait. */
  readonly waitSeconds?: number | undefined;
  readonly startedIn: string | undefined;
  /** The session of the wrapped run that the client is under. */
  readonly run?: string | undefined;
}

/** At the end of a session the client waits this long for its cost to be logged, so that a report right after has it. */
const closingMillis = 400;

/** Turns handlers' payloads into entries and, under control, into replies. */
export class HookService {
  readonly maintenance: Maintenance;
  readonly #host: HookHost;
  readonly #dialects: Record<HookProviderId, HookDialect>;
  readonly #sessions: OpenSessions;
  readonly #transcripts: TranscriptFollower | undefined;
  /** Recent replies by action. The log holds a reply's digest, so a repeated request must get exactly the same text. */
  readonly #replies = new LRUCache<string, string>({ max: 1024 });

  constructor(
    host: HookHost,
    dialects: Record<HookProviderId, HookDialect>,
    onLogged: OnLogged,
    transcripts?: TranscriptSources,
  ) {
    this.#host = host;
    this.#dialects = dialects;
    this.maintenance = new Maintenance(host, onLogged);
    this.#sessions = new OpenSessions(host);
    this.#transcripts = transcripts && new TranscriptFollower(host, transcripts);
  }

  /** The install that a token belongs to, if its lease holds. */
  async authorize(token: string, gated: boolean): Promise<HookInstall> {
    const scopes: Scope[] = gated ? ["hook:control"] : ["hook:observe", "hook:control"];
    const lease = permit(
      leaseOfToken(await this.#host.leases.current(), token, this.#host.machine),
      { scopes },
      Date.now(),
    );
    const install = (await this.#host.installs.current()).get(lease.id);
    if (!install)
      throw new LedgerError("lease_forbidden", 'this is not the lease of a hook. Run "ledger hooks install".');
    this.maintenance.renew(lease);
    return install;
  }

  /** Resolves, once every event is kept, with the exact text for the client. */
  async deliver(hook: HookInstall, delivery: Delivery): Promise<string> {
    const { reading, attribution } = await this.#read(hook, delivery);
    const { agent, leaseId } = attribution;
    const install = { ...hook, agent };
    const { vault } = this.#host;
    const { hookRun, client: dialect } = reading;
    const digestKey = this.#host.digestKey(agent);
    if (hookRun.selfTest) this.maintenance.selfTests.set(hookRun.selfTest, true);
    if (hookRun.steps.length === 0) return "";

    const content = await this.#contentOf(hook);
    let reply = "";
    let answer: GateAnswer | undefined;
    const recorded = this.#sessions.record({ agent, leaseId, channel: "hook" }, hookRun.sessionId, async (pair) => {
      const pairing = pair(hookRun, { ...install, content });
      if (vault && content !== "none") await storeContent(vault, content, reading, pairing.events);
      const { requested } = pairing;
      if (install.mode === "warn" && requested && pairing.events.some(({ event }) => event.phase === "requested")) {
        addWarning(pairing, requested, await this.#decide(reading, requested, install, delivery));
      }
      if (delivery.gated && reading.needsAnswer) {
        const call = pairing.requested ?? pairing.open({ name: "unknown" }, { inferred: true });
        const isHeld = call.heldSince !== undefined;
        if ((call.ruling && !isHeld) || call.closed) reply = this.#replyAgain(call, dialect);
        else {
          answer = await this.#decide(reading, call, install, delivery);
          if (!answer.held) {
            reply = dialect.reply(answer);
            this.#replies.set(call.actionId, reply);
            addDecision(pairing, call, { ...answer.decision, replyDigest: digestReply(digestKey, reply) });
          } else if (!isHeld) addDecision(pairing, call, answer.decision);
        }
      }
      const events = pairing.events.map(({ event }) => event);
      const payload = {
        install: { ...install, content },
        reading,
        events,
        ...this.#placed(reading, install, delivery),
      };
      for (const event of await tellWatchers(this.#host.watchers ?? [], payload))
        pairing.events.push({ event, source: hookRun.source });
    });
    const isNew = await recorded;
    // A held call waits here, outside the session's queue, so that it does not block the session's other payloads.
    if (answer?.held) return answer.held().then(() => heldReply);
    // An earlier attempt that got no receipt was logged after all. Its decision stands, so we must not give this one.
    if (!isNew && answer) throw new LedgerError("ledger_unavailable", "this call was decided before. Make it again.");
    if (reading.transcript && content !== "none") {
      const followed = this.#transcripts?.follow(attribution, hookRun, reading.transcript);
      if (hookRun.steps[0]?.type === "session_ended") await Promise.race([followed, sleep(closingMillis)]);
    }
    return reply;
  }

  drain(items: readonly SpoolItem[]): ReturnType<SpoolHandler> {
    return drainHookRuns(items, {
      host: this.#host,
      sessions: this.#sessions,
      maintenance: this.maintenance,
      transcripts: this.#transcripts,
    });
  }

  /**
   * Parses a payload. Digests are keyed by agent, so a payload that turns out to be a guest's is parsed again with that
   * key.
   */
  async #read(
    install: HookInstall,
    { payload, id, run }: Delivery,
  ): Promise<{ reading: Reading; attribution: Attribution }> {
    const host = this.#host;
    const readAs = (agent: string): Reading =>
      readPayload(
        payload,
        this.#dialects[install.provider],
        { origin: host.origin, digestKey: host.digestKey(agent) },
        id,
        run,
      );
    const reading = readAs(install.agent);
    const { hookRun } = reading;
    const other = hookRun.guest && otherAgentOf(install, hookRun, await host.installs.current(), host);
    const attribution = attributionOf(install, hookRun, other);
    return { reading: attribution.agent === install.agent ? reading : readAs(attribution.agent), attribution };
  }

  /**
   * How much content to keep. A project's hook and the user's hook both get each payload, and only the first to arrive
   * logs it. So that one keeps details if either asks for content.
   */
  async #contentOf({ content, agent, provider, machine }: HookInstall): Promise<HookInstall["content"]> {
    if (content !== "none") return content;
    const installs = installsAt(await this.#host.installs.current(), agent, nowMicros(), machine);
    const keeps = installs.some(
      (one) => one.provider === provider && one.scope !== "project" && one.content !== "none",
    );
    return keeps ? "details" : "none";
  }

  async #decide(
    reading: Reading,
    call: Call,
    install: HookInstall,
    { startedIn, waitSeconds = 0 }: Delivery,
  ): Promise<GateAnswer> {
    const { gate } = this.#host;
    const { clientEvents, hookRun, cwd = startedIn } = reading;
    if (clientEvents[0]?.type !== "request" || clientEvents[0].use.isUnreadable || !cwd)
      return faultAnswer("payload_unreadable");
    const dialect = this.#dialects[install.provider];
    const ids = { sessionId: hookRun.sessionId, actionId: call.actionId };
    const whereabouts = { cwd, startedIn, transcript: reading.transcriptPath };
    const asked = toolCallOf(clientEvents[0].use, ids, install, dialect, whereabouts);
    if (install.mode === "warn") return gate.foresee(asked, reading.client.controls);
    // A call cannot wait without a session, because the handler's next request would look like a new call. Nor can a
    // guest's call wait if the guest has a timeout limit of its own, which the handler does not know about.
    const canWait = hookRun.sessionId && !(hookRun.guest && reading.client.longestTimeoutSeconds);
    const patience = { seconds: canWait ? waitSeconds : 0, heldSince: call.heldSince };
    return gate.decide(asked, reading.client.controls, patience);
  }

  #placed(
    reading: Reading,
    install: HookInstall,
    { startedIn }: Delivery,
  ): Pick<PairedPayload, "projectRoot" | "callOf"> {
    const { hookRun, cwd = startedIn, transcriptPath: transcript } = reading;
    const dialect = this.#dialects[install.provider];
    const whereabouts = cwd ? { cwd, startedIn, transcript } : undefined;
    return {
      projectRoot: () => whereabouts && projectRootOf(install, dialect, whereabouts),
      callOf: (use, actionId) =>
        whereabouts && toolCallOf(use, { sessionId: hookRun.sessionId, actionId }, install, dialect, whereabouts),
    };
  }

  #replyAgain({ actionId, ruling, closed }: Call, dialect: HookDialect): string {
    const refusal = ruling === "deny" || ruling === "steer" ? this.#replies.get(actionId) : undefined;
    if (refusal) return refusal;
    if (closed || !ruling) return dialect.reply(faultReply("ledger_timeout"));
    const message = "Evidence Ledger's policy asks for approval of this call.";
    return this.#replies.get(actionId) ?? dialect.reply({ ruling, message, nativeAllow: false });
  }
}

function faultAnswer(fault: Fault): GateAnswer {
  return { ...faultReply(fault), decision: { ruling: "deny", reasons: [fault] } };
}
