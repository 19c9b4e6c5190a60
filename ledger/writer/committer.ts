import type { Entry } from "../../proto/entry.js";
import { type Event, encodeEvent } from "../../proto/event.js";
import type { Submission } from "../../proto/frame.js";
import type { Result } from "../../proto/receipt.js";
import { confirmOnStandby } from "../cluster/leader.js";
import { ledgerAttestation } from "../state/record.js";
import type { Fence } from "./fence.js";
import type { NodeParts } from "./node-parts.js";
import type { Sequencer } from "./sequencer.js";

/**
 * Makes sequenced entries durable and signs them. Each commit takes whatever is waiting, with no timer, so under load
 * each fsync covers more.
 */
export class Committer {
  readonly #parts: NodeParts;
  readonly #sequencer: Sequencer;
  readonly #fence: Fence;
  readonly #listeners: ((records: readonly Entry[]) => void)[] = [];
  /** What to call once the next commit is signed. */
  #waiting: (() => void)[] = [];
  #committing: Promise<void> | undefined;
  #stopping = false;

  constructor(parts: NodeParts, sequencer: Sequencer, fence: Fence) {
    this.#parts = parts;
    this.#sequencer = sequencer;
    this.#fence = fence;
  }

  /** Calls `listener` with the records of each signed commit, before any producer has its receipt. */
  onCommit(listener: (records: readonly Entry[]) => void): void {
    this.#listeners.push(listener);
  }

  /** Gives the events their places now, and calls `onSigned` once a checkpoint covers them. */
  submit(submission: Submission, onSigned: (results: readonly Result[]) => void): void {
    if (this.#stopping) return;
    const results = this.#sequencer.accept(submission);
    this.#waiting.push(() => onSigned(results));
    this.#committing ??= this.#commitWhileWaiting().catch(this.#parts.halt);
  }

  /** Makes the writer's own events the very next entries. It resolves once they, and all before them, are signed. */
  logOwn(events: readonly Event[]): Promise<void> {
    const submission = { ...ledgerAttestation, events: events.map((event) => ({ bytes: encodeEvent(event) })) };
    return new Promise((resolve) => this.submit(submission, () => resolve()));
  }

  /** Finishes the commit in progress. Whoever waits for a later one gets no answer, and sends again. */
  async stop(): Promise<void> {
    this.#stopping = true;
    await this.#committing;
  }

  async #commitWhileWaiting(): Promise<void> {
    // Lets the rest of this read from the socket join the batch.
    await Promise.resolve();
    while (this.#waiting.length > 0 && !this.#stopping) await this.#commit();
    this.#committing = undefined;
  }

  async #commit(): Promise<void> {
    const { connection, store } = this.#parts;
    const { frames, head } = this.#sequencer.takeBatch();
    const { leadership } = store;
    const answering = this.#waiting;
    this.#waiting = [];
    await this.#fence.publish(frames);
    const isWanted = (): boolean => !this.#stopping && store.leadership === leadership;
    const [confirmed] = await Promise.all([
      head.size === store.checkpoint.size || confirmOnStandby(connection, leadership, head, isWanted),
      store.persist(frames, head.size),
    ]);
    if (!confirmed) {
      // The operator has dropped the standby. That record must pass the fence before anything is signed without it.
      this.#waiting = [...answering, ...this.#waiting];
      return;
    }
    const records = store.sign(head);
    for (const listener of this.#listeners) listener(records);
    for (const answer of answering) answer();
  }
}
