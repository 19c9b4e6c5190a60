import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { isDown } from "../../../infra/socket.js";
import { waitFor } from "../../../infra/wait.js";
import type { Attestation } from "../../../proto/entry.js";
import { isRetryable } from "../../../proto/errors.js";
import { type Event, encodeEvent } from "../../../proto/event.js";
import { encodeSubmission, frameLength, framesOf, type SourcedEvent } from "../../../proto/frame.js";
import { limits } from "../../../proto/limits.js";
import { isLogged, type Logged, type Refused, type Result, refused } from "../../../proto/receipt.js";
import type { SendFrame } from "./socket.js";
import type { Spool } from "./spool.js";

/** What became of an event: logged under a signed checkpoint, refused for good, or safe on disk for later. */
export type Delivery =
  | ({ readonly state: "logged"; readonly checkpoint: string } & Logged)
  | ({ readonly state: "refused" } & Refused)
  | { readonly state: "spooled" };

export interface PublisherOptions {
  readonly from: Attestation;
  readonly transport: SendFrame;
  /** Without a spool, an event that cannot be sent in time is refused. */
  readonly spool?: Spool | undefined;
  /** How long to keep trying one frame. */
  readonly patienceMillis?: number;
  /** How long to wait for the spool to empty before adding to it. A busy producer needs this to catch up. */
  readonly lingerMillis?: number;
  /** A spool item that must be logged before anything is sent. The default is the agent's newest item. */
  readonly behind?: string | undefined;
  /** Called once events have gone to the spool, for a producer that sends its spool itself. */
  readonly onSpool?: () => void;
  /** Called for each event that is refused, for a producer that does not wait for its deliveries. */
  readonly onRefusal?: (refusal: Refused) => void;
}

interface Pending extends SourcedEvent {
  readonly settle: (delivery: Delivery) => void;
}

const maxInMemory = 4 * limits.frameEvents;

/**
 * Sends one producer's events in order, until each is logged, refused for good or spooled. Only one frame is in flight
 * at a time, and nothing overtakes the agent's spooled events.
 */
export class Publisher {
  readonly #options: PublisherOptions;
  /** Every unsettled event, the frame in flight first. */
  #queue: Pending[] = [];
  #pumping = false;
  #hasSpooled = false;
  /** The newest spool item that must be logged before anything more is sent. */
  #behind: string | undefined;

  constructor(options: PublisherOptions) {
    this.#options = options;
    this.#behind = options.behind ?? options.spool?.names(options.from.agent).at(-1);
  }

  /** Never throws and never rejects. */
  publish(event: Event, sourceDigest?: Uint8Array): Promise<Delivery> {
    return new Promise((settle) => {
      try {
        this.#queue.push({ bytes: encodeEvent(event), sourceDigest, settle });
      } catch (error) {
        return this.#settle(settle, { state: "refused", ...refused(error) });
      }
      if (this.#queue.length >= maxInMemory && this.#options.spool) this.spoolNow();
      if (!this.#pumping) void this.#pump();
    });
  }

  /** Waits until all events so far are logged or refused, spooled ones too. Says whether they were in time. */
  async flush(timeoutMillis: number): Promise<boolean> {
    // On a joined machine a spooled item moves to the outgoing spool, and has its receipt only once it leaves that.
    const isSent = (): boolean => !this.#hasSpooled || this.#options.spool?.outgoing.names().length === 0;
    return (await waitFor(() => this.#queue.length === 0 && !this.#isBehind() && isSent(), timeoutMillis, 5)) ?? false;
  }

  /** Puts every unsettled event in the spool before it returns, so it suits an exit handler. */
  spoolNow(failure: Refused = refused("there is no spool")): void {
    const { spool, from } = this.#options;
    const queue = this.#queue;
    this.#queue = [];
    for (const events of framesOf(queue)) {
      let delivery: Delivery = spool ? { state: "spooled" } : { state: "refused", ...failure };
      try {
        this.#hasSpooled = spool !== undefined;
        this.#behind = spool?.add("events", from.agent, events.length, encodeSubmission({ ...from, events }));
      } catch (error) {
        delivery = { state: "refused", ...refused(error) };
      }
      for (const event of events) this.#settle(event.settle, delivery);
    }
    if (queue.length > 0) this.#options.onSpool?.();
  }

  #settle(settle: Pending["settle"], delivery: Delivery): void {
    if (delivery.state === "refused") this.#options.onRefusal?.(delivery);
    settle(delivery);
  }

  #isBehind(): boolean {
    if (this.#behind && !this.#options.spool?.has(this.#behind)) this.#behind = undefined;
    return this.#behind !== undefined;
  }

  async #pump(): Promise<void> {
    const { patienceMillis = 1000, lingerMillis = 0 } = this.#options;
    this.#pumping = true;
    await nextTurn();
    for (let deadline = Date.now() + patienceMillis; this.#queue.length > 0; ) {
      if (this.#isBehind()) {
        if (lingerMillis > 0 && (await waitFor(() => !this.#isBehind(), lingerMillis))) continue;
        this.spoolNow();
        break;
      }
      const failure = await this.#sendFrame();
      if (!failure) deadline = Date.now() + patienceMillis;
      else if (Date.now() >= deadline || (failure.down && this.#options.spool)) this.spoolNow(failure.refusal);
      else await sleep(100);
    }
    this.#pumping = false;
  }

  /** Sends the queue's first frame, and settles what it can. Returns why the rest must wait. */
  async #sendFrame(): Promise<{ refusal: Refused; down: boolean } | undefined> {
    const queue = this.#queue;
    const events = queue.slice(0, frameLength(queue, 0));
    let checkpoint = "";
    let results: readonly Result[];
    let down = false;
    try {
      ({ checkpoint, results } = await this.#options.transport({ ...this.#options.from, events }));
    } catch (error) {
      const refusal = refused(error);
      results = events.map(() => refusal);
      down = isDown(error);
    }
    // `spoolNow` took the queue meanwhile, and has settled these.
    if (queue !== this.#queue) return undefined;

    let failure: { refusal: Refused; down: boolean } | undefined;
    const kept = events.filter((event, place) => {
      const result = results[place] ?? refused("the receipt is incomplete");
      if (isLogged(result)) event.settle({ state: "logged", checkpoint, ...result });
      else if (!isRetryable(result.status)) this.#settle(event.settle, { state: "refused", ...result });
      else failure = { refusal: result, down };
      return !isLogged(result) && isRetryable(result.status);
    });
    this.#queue = [...kept, ...queue.slice(events.length)];
    return failure;
  }
}
