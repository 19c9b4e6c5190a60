// A remote edge's link to its server. It keeps the records current, and tracks whether the server can be reached.

import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod/mini";
import type { Home } from "../../../infra/home.js";
import { warnOnce } from "../../../infra/report.js";
import { version } from "../../../infra/version.js";
import type { LedgerState, Live } from "../../../ledger/state/ledger-state.js";
import type { RecordFold } from "../../../ledger/state/record.js";
import { type Extension, feedAnswerShape } from "../../../ledger/team/feed.js";
import { type Membership, memberId } from "../../../ledger/team/membership.js";
import { hasCode, LedgerError } from "../../../proto/errors.js";
import { describeSpan } from "../../../proto/time.js";
import type { FeedRequest } from "../../team-protocol.js";
import { Connection } from "./connection.js";
import { EdgeRecords } from "./records.js";
import { Witness } from "./witness.js";

export type Report = Pick<FeedRequest, "status" | "unsent" | "leaving">;

export interface SyncOptions {
  /** What to tell the server with each request for the feed. */
  report(): Report;
  /** How long to wait for news before asking anyway. */
  waitMillis(): number;
  /** Called after each answer from the server that passes verification. */
  onConfirmed(): void;
  /** Called after the first feed that this home has ever had. Nothing reads the records until it is done. */
  onFirstFeed(): Promise<void>;
}

/** How long a gate may wait for the server. A hook's handler gives up after five seconds. */
export const gateMillis = 1500;
const answerMillis = 5000;

export class Contact implements LedgerState {
  readonly connection: Connection;
  readonly records: EdgeRecords;
  readonly #witness: Witness;
  readonly #member: string;
  readonly #stopped = new AbortController();
  readonly #warn = warnOnce("the server is out of reach");
  #options: SyncOptions | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  #nextSync: Promise<void> | undefined;
  #waiting = new AbortController();
  #isRefused = false;
  #firstFeed: Promise<unknown> | undefined;
  /** Why the last exchange failed. It is cleared by the next feed that passes verification. */
  problem: LedgerError | undefined = new LedgerError("ledger_unavailable", "the server has not answered yet.");
  /** When the server was last known to be out of reach. */
  failedAt = Date.now();

  constructor(home: Home, membership: Membership) {
    this.connection = new Connection(membership);
    this.records = new EdgeRecords(home, membership.key);
    this.#witness = new Witness(home);
    this.#member = memberId(membership);
  }

  follow<State>(fold: RecordFold<State>): Live<State> {
    const state = this.records.follow(fold);
    return {
      current: async () => {
        // With no records at all, every lease would seem unknown and every spooled event would be set aside.
        if (!this.records.chain) await this.refresh();
        await this.#firstFeed;
        return state();
      },
    };
  }

  async refresh(): Promise<void> {
    if (this.problem && this.records.chain) throw this.asUnavailable();
    await within(gateMillis, this.sync()).catch((error: unknown) => Promise.reject(this.asUnavailable(error)));
  }

  async doubt(offlineMillis: number): Promise<LedgerError | undefined> {
    const age = (): number => Date.now() - this.records.confirmedAt;
    const isInTouch = (): boolean => !this.problem && age() < (this.#options?.waitMillis() ?? 0) + answerMillis;
    // After a laptop's sleep the connection may be dead without having failed yet.
    const isWaking = !this.problem && !isInTouch();
    if (isWaking) this.connection.reset();
    if (isWaking || (!isInTouch() && age() > offlineMillis)) await within(gateMillis, this.sync()).catch(() => {});
    if (this.#isRefused) return this.problem;
    if (isInTouch() || age() <= offlineMillis) return undefined;
    return new LedgerError(
      "policy_stale",
      `this machine last heard from its ledger ${describeSpan(age())} ago, which is longer than the policy allows. Ask the user to reconnect it, and to check "ledger status".`,
    );
  }

  /** Fetches and checks what is new in the feed. Callers that come during an exchange share the next. */
  sync(leaving?: Report["leaving"]): Promise<void> {
    // After reporting that it is stopping, an edge must send nothing more, or the server would show it as running
    // again.
    if (leaving === "stopping") this.#stopped.abort();
    if (leaving) return this.#inTurn(() => this.#sync(leaving));
    this.#nextSync ??= this.#inTurn(() => {
      this.#nextSync = undefined;
      return this.#sync();
    });
    return this.#nextSync;
  }

  /** Makes a request whose answer has a checkpoint, which must extend the newest that this edge has seen. */
  exchange<Answer extends Extension>(ask: (since: number) => Promise<Answer>): Promise<Answer> {
    if (this.problem) return Promise.reject(this.problem);
    return this.#inTurn(async () => {
      if (this.problem) throw this.problem;
      const answer = await ask(this.#witness.size);
      try {
        await this.#witness.keep(this.#witness.check(answer, this.records.chain ?? noKeys()));
      } catch (error) {
        // The key may have been rotated a moment ago. Otherwise the feed names the fault.
        await this.#sync();
        throw new LedgerError("ledger_unavailable", "the server's receipt does not hold. It will be asked again.", {
          cause: error,
        });
      }
      return answer;
    });
  }

  /** Keeps the records current until `stop`. */
  start(options: SyncOptions): void {
    this.#options = options;
    void this.#run(options, this.#stopped.signal);
  }

  stop(): void {
    this.#stopped.abort();
    this.#waiting.abort();
    this.connection.reset();
  }

  /** Notes that a request got no answer, so that nothing else waits for the server until it is back. */
  lose(error: unknown): void {
    const problem = LedgerError.of(error);
    if (problem.code === "overloaded" || (problem.status < 500 && problem.status !== 401)) return;
    [this.problem, this.failedAt] = [problem, Date.now()];
    this.#isRefused ||= hasCode(problem, "machine_revoked");
    this.#warn(problem);
    this.#waiting.abort();
  }

  /** The problem as a temporary error, so that a producer keeps its events and tries again. */
  asUnavailable(error: unknown = this.problem): LedgerError {
    const problem = LedgerError.of(error);
    return problem.status === 503 ? problem : new LedgerError("ledger_unavailable", problem.message);
  }

  async #run(options: SyncOptions, stopped: AbortSignal): Promise<void> {
    for (let failures = 0; !stopped.aborted; ) {
      try {
        await this.sync();
        failures = 0;
        this.#waiting = new AbortController();
        if (this.problem || stopped.aborted) continue;
        const millis = options.waitMillis();
        const request = { timeoutMillis: millis + answerMillis, signal: this.#waiting.signal };
        await this.connection.ask(`/news?after=${this.records.newestIndex}&wait=${millis}`, z.unknown(), request);
      } catch (error) {
        if (stopped.aborted) return;
        if (!this.problem) this.lose(error);
        this.connection.reset();
        // The random part keeps edges from all reconnecting at the same instant.
        const pause = Math.min(250 * 2 ** failures++, failures > 100 ? 15_000 : 3000) * (0.5 + Math.random() / 2);
        await sleep(pause, undefined, { signal: stopped }).catch(() => {});
      }
    }
  }

  async #sync(leaving?: Report["leaving"]): Promise<void> {
    const nonce = randomUUID();
    const { status, unsent } = this.#options?.report() ?? { status: { version, problems: [] }, unsent: 0 };
    const problems = [...status.problems, ...(hasCode(this.problem, "history_conflict") ? ["history_conflict"] : [])];
    const place = { since: this.#witness.size, after: this.records.newestIndex };
    const body: FeedRequest = { nonce, ...place, status: { ...status, problems }, unsent, leaving };
    try {
      const answer = await this.connection.ask("/feed", feedAnswerShape, { body, timeoutMillis: answerMillis });
      const isFirst = !this.records.chain;
      const accepted = this.records.accept(answer, { nonce, member: this.#member }, this.#witness);
      if (isFirst) this.#firstFeed = accepted.then(() => this.#options?.onFirstFeed()).catch(() => {});
      await accepted;
    } catch (error) {
      // A history conflict or a revocation is more serious than an outage, so an outage must not replace it.
      const isLesser =
        hasCode(this.problem, "history_conflict", "machine_revoked") && hasCode(error, "ledger_unavailable");
      if (!isLesser) this.lose(LedgerError.of(error).status === 401 ? error : this.asUnavailable(error));
      throw error;
    }
    if (this.problem) this.failedAt = Date.now();
    [this.problem, this.#isRefused] = [undefined, false];
    this.#options?.onConfirmed();
    // The server learns at once that a new policy is in force here.
    if (!leaving && this.#options && this.#options.report().status.policyDigest !== status.policyDigest)
      await this.#sync();
  }

  /** Each checkpoint must be proved from the one before it, so these exchanges take turns. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {});
    return done;
  }
}

export function within<T>(millis: number, work: Promise<T>): Promise<T> {
  return new Promise((resolve, reject) => {
    const late = new LedgerError("ledger_unavailable", 'the server did not answer in time. Check "ledger status".');
    const timer = setTimeout(() => reject(late), millis);
    work.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

function noKeys(): never {
  throw new LedgerError("ledger_unavailable", "this edge has not checked the ledger's keys yet.");
}
