// The gateway shares its thread with the gate, which must answer hooks in time. So a body is handled in small steps,
// and the event loop runs between any two of them, however many calls are open.

import { collectGarbage } from "../../../infra/garbage.js";

export const stepBytes = 64 * 1024;
/** A peer that sends a byte at a time must not make us keep an object for each. */
const stepChunks = 1024;

/** Each step leaves a few dead buffers behind. */
const turnsBetweenCollections = 64;

const waiting: (() => void)[] = [];
let turns = 0;

/** Waits for a turn of the event loop. Each turn serves one caller, in the order in which they asked. */
export function nextTurn(): Promise<void> {
  return new Promise((resolve) => {
    if (waiting.push(resolve) === 1) setImmediate(serveOne);
  });
}

function serveOne(): void {
  if (++turns % turnsBetweenCollections === 0) collectGarbage("minor");
  waiting.shift()?.();
  if (waiting.length > 0) setImmediate(serveOne);
}

/** Gathers a socket's chunks into steps, and hands them on one at a time. A short body is one step, and never waits. */
export class Stepper {
  readonly #take: (step: Buffer) => Promise<void>;
  #chunks: Buffer[] = [];
  #bytes = 0;
  #taken: Promise<void> | undefined;
  #freeSteps: number;

  /** `take` must not reject. Where it does little, the first `freeSteps` need not wait for a turn. */
  constructor(take: (step: Buffer) => Promise<void>, freeSteps = 0) {
    this.#take = take;
    this.#freeSteps = freeSteps;
  }

  /** If this returns a promise, pause the socket until it resolves. */
  write(chunk: Buffer): Promise<void> | undefined {
    this.#bytes += chunk.length;
    if (this.#chunks.push(chunk) < stepChunks && this.#bytes < stepBytes) return undefined;
    const step = this.#gathered();
    const earlier = this.#taken ?? Promise.resolve();
    this.#taken = (this.#freeSteps-- > 0 ? earlier : earlier.then(nextTurn)).then(() => this.#take(step));
    return this.#taken;
  }

  /** Resolves when every step has been taken. */
  end(): Promise<void> {
    const step = this.#gathered();
    return this.#taken?.then(() => this.#take(step)) ?? this.#take(step);
  }

  #gathered(): Buffer {
    const step = Buffer.concat(this.#chunks, this.#bytes);
    [this.#chunks, this.#bytes] = [[], 0];
    return step;
  }
}
