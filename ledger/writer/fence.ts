// Every frame goes to the log stream with the sequence that it must follow, before it is signed.
// Of two writers, only one can succeed; the other stops.

import { JetStreamApiCodes, type JetStreamClient, type JetStreamManager } from "@nats-io/jetstream";
import pRetry from "p-retry";
import { ensureStream, internal, logStream } from "../../infra/broker/streams.js";
import { hasCode, LedgerError, messageOf } from "../../proto/errors.js";
import { peekFrame, type SequencedFrame } from "../log/sequenced-frame.js";
import type { Store } from "./store.js";

/** Longer than a cluster takes to elect a new stream leader. */
const patienceMillis = 20_000;

export class Fence {
  readonly #manager: JetStreamManager;
  readonly #client: JetStreamClient;
  #lastSequence: number;

  /** Whether the stream reached as far as this log. If not, it cannot show that nobody has written since. */
  readonly wasCurrent: boolean;

  private constructor(manager: JetStreamManager, lastSequence: number, wasCurrent: boolean) {
    this.#manager = manager;
    this.#client = manager.jetstream();
    this.#lastSequence = lastSequence;
    this.wasCurrent = wasCurrent;
  }

  /** Takes the stream's end, after journaling the frames there that this home lacks. */
  static async take(manager: JetStreamManager, store: Store, formerOrigin: string | undefined): Promise<Fence> {
    const newest = await patiently(() => newestFrames(manager, store, formerOrigin));
    const lacked = newest.frames.filter(({ frame }) => store.adopt(frame));
    await store.persist(
      lacked.map(({ sealed }) => sealed),
      store.log.size,
    );
    const last = newest.frames.at(-1)?.frame;
    return new Fence(
      manager,
      newest.lastSequence,
      last !== undefined && last.firstIndex + last.entries.length === store.log.size,
    );
  }

  /** Publishes the next frames, or throws `fenced` if the stream has moved without this writer. */
  async publish(frames: readonly Buffer[]): Promise<void> {
    for (const sealed of frames) await this.#publishOne(sealed);
  }

  async #publishOne(sealed: Buffer): Promise<void> {
    const expect = { lastSequence: this.#lastSequence };
    await patiently(async () => {
      try {
        await this.#client.publish(internal.sequenced, sealed, { expect, timeout: 2000 });
      } catch (error) {
        if (!hasCode(error, JetStreamApiCodes.StreamWrongLastSequence)) {
          await ensureStream(this.#manager, logStream);
          throw error;
        }
        // An attempt that timed out may have landed after all.
        if ((await storedAt(this.#manager, expect.lastSequence + 1))?.equals(sealed)) return;
        throw new LedgerError(
          "fenced",
          "the log stream has moved: another writer has it, or the broker lost its store.",
        );
      }
    });
    this.#lastSequence += 1;
  }
}

/** Tries again through the broker's own errors, but never past one of ours. */
async function patiently<T>(attempt: () => Promise<T>): Promise<T> {
  const schedule = { retries: Number.POSITIVE_INFINITY, minTimeout: 50, factor: 1, maxRetryTime: patienceMillis };
  try {
    return await pRetry(attempt, { ...schedule, shouldRetry: ({ error }) => !(error instanceof LedgerError) });
  } catch (error) {
    if (error instanceof LedgerError) throw error;
    throw new LedgerError(
      "ledger_unavailable",
      `cannot use the log stream (${messageOf(error)}). Check that the broker has JetStream.`,
    );
  }
}

/** The stream's frames back to one that starts within this log, oldest first. */
async function newestFrames(manager: JetStreamManager, store: Store, formerOrigin: string | undefined) {
  const { state } = await ensureStream(manager, logStream);
  const frames: { sealed: Buffer; frame: SequencedFrame }[] = [];
  for (let sequence = state.last_seq; state.messages > 0 && sequence >= state.first_seq; sequence -= 1) {
    const sealed = await storedAt(manager, sequence);
    const frame = sealed && store.openFrame(sealed);
    if (sealed && frame) frames.unshift({ sealed, frame });
    else refuseAnotherLog(sealed, [store.checkpoint.origin, formerOrigin]);
    if (!frame || frame.firstIndex <= store.log.size) break;
  }
  return { frames, lastSequence: state.last_seq };
}

async function storedAt(manager: JetStreamManager, sequence: number): Promise<Buffer | undefined> {
  const message = await manager.streams.getMessage(logStream.name, { seq: sequence });
  return message ? Buffer.from(message.data) : undefined;
}

function refuseAnotherLog(sealed: Buffer | undefined, ours: readonly (string | undefined)[]): void {
  const origin = sealed && peekFrame(sealed)?.origin;
  if (origin?.startsWith("evidence-ledger/") && !ours.includes(origin)) {
    throw new LedgerError(
      "fenced",
      `this broker carries the log ${origin}. Give each ledger a broker or an account of its own.`,
    );
  }
}
