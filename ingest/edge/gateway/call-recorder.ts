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

interface LeaseEvents {
  readonly publisher: Publisher;
  /** The events that have not been published yet, in order. One is ready once its body has been captured. */
  readonly queue: { readonly journaled: Journaled; isReady: boolean }[];
  /** How many events have no receipt yet. */
  unsettled: number;
}

/** Takes each lease's events to the log in order. An event is journaled at once, and published when its body is captured. */
export class CallRecorder {
  readonly #edge: Edge;
  readonly #journal: CallSpool;
  readonly #capture: Capture;
  readonly #sourceKey: Buffer;
  readonly #leases = new Map<string, LeaseEvents>();

  constructor(edge: Edge) {
    const { home, config, identity } = edge;
    this.#edge = edge;
    this.#journal = new CallSpool(home.spool);
    this.#capture = new Capture({ root: home.root, settings: config.vault });
    this.#sourceKey = identity.derive("gateway source v1");
    for (const one of this.#journal.recover()) this.#enqueue(one);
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

  /** Forgets the leases that have no events waiting. Says whether any others are left. */
  sweep(): boolean {
    for (const [leaseId, { unsettled }] of this.#leases) if (unsettled === 0) this.#leases.delete(leaseId);
    if (this.#leases.size === 0) this.#journal.clearIfIdle();
    return this.#leases.size > 0;
  }

  /** Whatever has no receipt soon stays in the journal, for the next start. */
  async close(): Promise<void> {
    await waitFor(() => [...this.#leases.values()].every(({ unsettled }) => unsettled === 0), 1000, 5);
    for (const { publisher } of this.#leases.values()) publisher.spoolNow();
    await sleep(0);
    this.sweep();
  }

  #enqueue(journaled: Recorded): void {
    const { agent, event, body } = journaled;
    const state = this.#stateOf(journaled);
    const queued = { journaled, isReady: false };
    state.unsettled += 1;
    state.queue.push(queued);
    const ready = (): void => {
      queued.isReady = true;
      for (let first = state.queue[0]; first?.isReady; first = state.queue[0]) {
        state.queue.shift();
        this.#publish(first.journaled);
      }
    };
    if (!body) return void ready();
    this.#capture.add(body, { agent, actionId: event.actionId ?? "", sessionId: event.sessionId }, (captured) => {
      addBody(event, body, captured);
      ready();
    });
  }

  #publish(one: Journaled): void {
    const state = this.#stateOf(one);
    // The source digest covers only the id, so that the log takes the journal's copy, which has no content, as a repeat.
    void state.publisher.publish(one.event, digestSource(this.#sourceKey, one.event.id)).then((delivery) => {
      state.unsettled -= 1;
      if (delivery.state === "refused") report("error", "a model call was not logged", { cause: delivery.message });
      // After a server error the event stays in the journal, to be sent again at the next start.
      if (delivery.state !== "refused" || delivery.status < 500) void this.#journal.settled(one.event);
    });
  }

  #stateOf({ agent, leaseId }: Omit<Journaled, "event">): LeaseEvents {
    const known = this.#leases.get(leaseId);
    if (known) return known;
    const { transport, drain } = this.#edge;
    const publisher = new Publisher({
      from: { agent, leaseId, channel: "gateway" },
      transport: ({ events, ...from }) => transport.submit(from, events),
      spool: drain.spool,
      lingerMillis: 1000,
    });
    const state = { publisher, queue: [], unsettled: 0 };
    this.#leases.set(leaseId, state);
    return state;
  }
}

function addBody(event: Event, { role, kept: { size, truncated } }: Body, { digest, content }: Captured): void {
  const bytes = truncated ? undefined : size;
  const digests =
    role === "request" ? { inputDigest: digest, inputBytes: bytes } : { outputDigest: digest, outputBytes: bytes };
  Object.assign(event, digests, { content: content && [content] });
}
