import { setTimeout as sleep } from "node:timers/promises";
import { report } from "../../../infra/report.js";
import { waitFor } from "../../../infra/wait.js";
import { digestSource } from "../../../ledger/digests.js";
import { LedgerError, messageOf } from "../../../proto/errors.js";
import type { Event } from "../../../proto/event.js";
import type { Edge } from "../context.js";
import { Publisher } from "../delivery/publisher.js";
import { CallSpool, type Journaled } from "./call-spool.js";
import { type Body, Capture, type Captured } from "./capture.js";

export interface Recorded extends Journaled {
  readonly body?: Body | undefined;
}

/** A lone call is handed on almost at once. Under load, batches share their fsyncs; the journal holds the events meanwhile. */
const gather = { leastMillis: 5, everyMillis: 80 };
/** Past this, a slow disk costs content rather than the service's life. */
const maxWaitingBytes = 512 * 1024 * 1024;

/** Takes the gateway's events to the log, in order: the journal at once, then the vault, then a publisher. */
export class CallRecorder {
  readonly #edge: Edge;
  readonly #journal: CallSpool;
  readonly #capture: Capture;
  readonly #sourceKey: Buffer;
  readonly #leases = new Map<string, { publisher: Publisher; unsettled: number }>();
  #queue: Recorded[] = [];
  #waitingBytes = 0;
  #pumping = false;
  #lastBatchAt = 0;

  constructor(edge: Edge) {
    const { home, config, identity } = edge;
    this.#edge = edge;
    this.#journal = new CallSpool(home.spool);
    this.#capture = new Capture({ root: home.root, settings: config.vault });
    this.#sourceKey = identity.derive("gateway source v1");
    for (const one of this.#journal.recover()) this.#publish(this.#counted(one));
    for (const { publisher } of this.#leases.values()) publisher.spoolNow();
    this.#journal.clearIfIdle();
  }

  /** Records a request, or throws: a call that is not in the spool must not be sent. */
  open(request: Recorded): void {
    try {
      this.#journal.add([request], this.#edge.config.gateway.fsync);
    } catch (error) {
      const problem = `the call was not sent, because it could not be recorded (${messageOf(error)})`;
      throw new LedgerError("ledger_unavailable", `${problem}. Check the disk that holds the ledger's home.`);
    }
    this.#enqueue(request);
  }

  record(events: readonly Recorded[]): void {
    try {
      this.#journal.add(events);
    } catch (error) {
      report("warn", "the gateway's journal cannot be written", { cause: messageOf(error) });
    }
    for (const one of events) this.#enqueue(one);
  }

  /** Waits until a lease's events so far have receipts. Says whether that was in time. */
  async flush(agent: string, leaseId: string, timeoutMillis: number): Promise<boolean> {
    const deadline = Date.now() + timeoutMillis;
    const state = this.#stateOf({ agent, leaseId });
    const isHandedOn = await waitFor(() => state.unsettled === 0, timeoutMillis, 5);
    return isHandedOn === true && state.publisher.flush(deadline - Date.now());
  }

  /** Waits, for a few seconds at most, until every event so far has been passed on to the log. */
  async caughtUp(): Promise<void> {
    await waitFor(() => [...this.#leases.values()].every(({ unsettled }) => unsettled === 0), 5000, 10);
  }

  /** Lets go of what idle leases hold. */
  sweep(): void {
    for (const [leaseId, { unsettled }] of this.#leases) if (unsettled === 0) this.#leases.delete(leaseId);
    if (this.#leases.size === 0) this.#journal.clearIfIdle();
  }

  /** Whatever has no receipt soon stays in the journal, for the next start. */
  async close(): Promise<void> {
    await waitFor(() => [...this.#leases.values()].every(({ unsettled }) => unsettled === 0), 1000, 5);
    for (const { publisher } of this.#leases.values()) publisher.spoolNow();
    await sleep(0);
    this.sweep();
  }

  #enqueue(one: Recorded): void {
    const bytes = one.body?.bytes?.length ?? 0;
    const fits = this.#waitingBytes + bytes <= maxWaitingBytes;
    if (fits) this.#waitingBytes += bytes;
    this.#queue.push(this.#counted(fits || !one.body ? one : { ...one, body: { ...one.body, bytes: undefined } }));
    if (!this.#pumping) void this.#pump();
  }

  async #pump(): Promise<void> {
    this.#pumping = true;
    while (this.#queue.length > 0) {
      await sleep(Math.max(gather.leastMillis, this.#lastBatchAt + gather.everyMillis - performance.now()));
      this.#lastBatchAt = performance.now();
      const batch = this.#queue;
      [this.#queue, this.#waitingBytes] = [[], 0];
      const jobs = batch.flatMap(({ agent, body, event: { actionId = "", sessionId } }) =>
        body ? [{ ...body, agent, actionId, sessionId }] : [],
      );
      const results = (await this.#capture.run(jobs)).values();
      for (const { agent, leaseId, event, body } of batch)
        this.#publish({ agent, leaseId, event: body ? withBody(event, body, results.next().value) : event });
    }
    this.#pumping = false;
  }

  #publish(one: Journaled): void {
    const state = this.#stateOf(one);
    // The source is the id alone, so the journal's copy of an event, which lacks its content, is a repeat.
    void state.publisher.publish(one.event, digestSource(this.#sourceKey, one.event.id)).then((delivery) => {
      state.unsettled -= 1;
      if (delivery.state === "refused") report("error", "a model call was not logged", { cause: delivery.message });
      // What met a fault, and not a refusal, stays in the journal.
      if (delivery.state !== "refused" || delivery.status < 500) void this.#journal.settled(one.event);
    });
  }

  #counted(one: Recorded): Recorded {
    this.#stateOf(one).unsettled += 1;
    return one;
  }

  #stateOf({ agent, leaseId }: Omit<Journaled, "event">): { publisher: Publisher; unsettled: number } {
    const known = this.#leases.get(leaseId);
    if (known) return known;
    const { transport, drain } = this.#edge;
    const publisher = new Publisher({
      from: { agent, leaseId, channel: "gateway" },
      transport: ({ events, ...from }) => transport.submit(from, events),
      spool: drain.spool,
      lingerMillis: 1000,
    });
    const state = { publisher, unsettled: 0 };
    this.#leases.set(leaseId, state);
    return state;
  }
}

function withBody(event: Event, { role, bytes, truncated }: Body, { digest, content }: Captured = {}): Event {
  const size = truncated ? undefined : bytes?.length;
  const digests =
    role === "request" ? { inputDigest: digest, inputBytes: size } : { outputDigest: digest, outputBytes: size };
  return Object.assign(event, digests, { content: content && [content] });
}
