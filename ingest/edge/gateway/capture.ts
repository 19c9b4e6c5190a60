// Digesting, redacting and sealing a body takes time, so it happens on other threads. One takes the small bodies in
// batches. Another takes the large ones, one at a time, so that they never hold up the records of ordinary calls.
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import { report } from "../../../infra/report.js";
import type { ScratchAccess } from "../../../infra/scratch-file.js";
import type { Content } from "../../../ledger/vault/digest.js";
import type { VaultSettings } from "../../../ledger/vault/writer.js";
import { messageOf } from "../../../proto/errors.js";
import type { HeldBody } from "./held-body.js";

/** A request's or a reply's body as it was sent, and how to read it. */
export interface Kept {
  readonly body: HeldBody;
  readonly encoding: string | undefined;
  readonly isAmazonStream?: boolean;
  /** Its size once decoded. It is absent if the body cannot be decoded, and so cannot be redacted. */
  readonly size: number | undefined;
  readonly truncated: boolean;
  readonly isStream?: boolean;
}

export interface Body {
  readonly kept: Kept;
  readonly role: "request" | "response";
  readonly secrets: readonly string[];
}

interface Owner {
  readonly agent: string;
  readonly actionId: string;
  readonly sessionId: string | undefined;
}

export interface Job extends Omit<Kept, "body">, Omit<Body, "kept">, Owner {
  readonly place: Uint8Array | ScratchAccess;
}

export interface Captured {
  readonly digest?: string | undefined;
  readonly content?: Content | undefined;
}

export interface CaptureSetup {
  readonly root: string;
  readonly settings: VaultSettings;
}

interface Waiting {
  readonly body: Body;
  readonly owner: Owner;
  readonly done: (captured: Captured) => void;
}

/** A larger body is never in a worker's memory whole. */
export const smallBodyBytes = 1024 * 1024;
/** A lone call is captured almost at once. Under load, the bodies of a batch share their fsyncs. */
const gather = { leastMillis: 5, everyMillis: 80, maxBytes: 4 * 1024 * 1024 };

/** A reference with no digest says that there was content, and that the vault lacks it. */
export function lostContent({ role }: Pick<Body, "role">, { capture }: VaultSettings): Content | undefined {
  return capture ? { role, truncated: true } : undefined;
}

export class Capture {
  readonly #settings: VaultSettings;
  readonly #small: CaptureThread;
  readonly #large: CaptureThread;

  constructor(setup: CaptureSetup) {
    this.#settings = setup.settings;
    this.#small = new CaptureThread(setup, gather.maxBytes);
    this.#large = new CaptureThread(setup, 0);
  }

  /** Calls `done` exactly once, whatever happens. It holds the body until then. */
  add(body: Body, owner: Owner, done: (captured: Captured) => void): void {
    const { kept } = body;
    if (kept.size === undefined) return void done({ content: lostContent(body, this.#settings) });
    const isSmall = weightOf(kept) <= smallBodyBytes && !("descriptor" in kept.body.place);
    kept.body.share();
    (isSmall ? this.#small : this.#large).add({ body, owner, done });
  }
}

class CaptureThread {
  readonly #setup: CaptureSetup;
  readonly #batchBytes: number;
  readonly #queue: Waiting[] = [];
  #isPumping = false;
  #lastBatchAt = 0;
  #worker: Worker | undefined;
  #answer: ((results: Captured[] | undefined) => void) | undefined;

  /** A batch has one body, and as many more as fit in `batchBytes`. */
  constructor(setup: CaptureSetup, batchBytes: number) {
    this.#setup = setup;
    this.#batchBytes = batchBytes;
  }

  add(waiting: Waiting): void {
    this.#queue.push(waiting);
    if (!this.#isPumping) void this.#pump();
  }

  async #pump(): Promise<void> {
    this.#isPumping = true;
    for (let isBehind = false; this.#queue.length > 0; ) {
      if (!isBehind)
        await sleep(Math.max(gather.leastMillis, this.#lastBatchAt + gather.everyMillis - performance.now()));
      this.#lastBatchAt = performance.now();
      const batch = this.#nextBatch();
      isBehind = this.#queue.length > 0;
      const results = await this.#run(batch);
      for (const [place, { body, done }] of batch.entries()) {
        body.kept.body.release();
        done(results?.[place] ?? { content: lostContent(body, this.#setup.settings) });
      }
    }
    this.#isPumping = false;
  }

  #nextBatch(): Waiting[] {
    let bytes = 0;
    const over = this.#queue.findIndex(({ body }, place) => {
      bytes += weightOf(body.kept);
      return place > 0 && bytes >= this.#batchBytes;
    });
    return this.#queue.splice(0, over < 0 ? this.#queue.length : over);
  }

  #run(batch: readonly Waiting[]): Promise<Captured[] | undefined> {
    // Posting a view would copy the whole buffer behind it, so the batch moves in one buffer of its own.
    const inMemory = batch.map(({ body }) => body.kept.body).filter(({ place }) => !("descriptor" in place));
    const block = new Uint8Array(inMemory.reduce((total, { length }) => total + length, 0));
    let end = 0;
    const placeOf = ({ place, length }: HeldBody): Job["place"] => {
      if ("descriptor" in place) return place;
      for (const step of place) {
        block.set(step, end);
        end += step.length;
      }
      return block.subarray(end - length, end);
    };
    const jobs = batch.map(({ body: { kept, role, secrets }, owner: { agent, actionId, sessionId } }): Job => {
      const { encoding, isAmazonStream, size, truncated, isStream } = kept;
      const place = placeOf(kept.body);
      return { agent, actionId, sessionId, role, secrets, encoding, isAmazonStream, size, truncated, isStream, place };
    });
    return new Promise((resolve) => {
      this.#answer = resolve;
      this.#worker ??= this.#start();
      this.#worker.postMessage(jobs, [block.buffer]);
    });
  }

  #start(): Worker {
    return new Worker(new URL("./capture-worker.js", import.meta.url), { workerData: this.#setup })
      .on("message", (results: Captured[]) => this.#answer?.(results))
      .on("error", (error) => report("error", "content was not captured", { cause: messageOf(error) }))
      .on("exit", () => {
        this.#worker = undefined;
        this.#answer?.(undefined);
      });
  }
}

function weightOf({ body, size = 0 }: Kept): number {
  return Math.max(body.length, size);
}
