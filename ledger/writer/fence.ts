// Every frame goes to the log stream with the sequence that it must follow, before it is signed.
// Of two writers, only one can succeed; the other stops.
import { setTimeout as sleep } from "node:timers/promises";
import { JetStreamApiCodes, type JetStreamClient, type JetStreamManager } from "@nats-io/jetstream";
import { ensureStream, internal, logStream } from "../../infra/broker/streams.js";
import { hasCode, LedgerError, messageOf } from "../../proto/errors.js";
import { peekFrame, type SequencedFrame } from "../log/sequenced-frame.js";
import { sameBytes } from "../proofs/primitives.js";
import type { Store } from "./store.js";

/** Longer than a cluster takes to elect a new stream leader. */
const patienceMillis = 20_000;

export class Fence {
  readonly #manager: JetStreamManager;
  readonly #client: JetStreamClient;
  #lastSequence: number;

  private constructor(manager: JetStreamManager, lastSequence: number) {
    this.#manager = manager;
    this.#client = manager.jetstream();
    this.#lastSequence = lastSequence;
  }

  /** Takes the stream's end, after committing the frames there that the last writer never journaled. */
  static async take(manager: JetStreamManager, store: Store, formerOrigin: string | undefined): Promise<Fence> {
    const { state } = await ensureStream(manager, logStream);
    const ahead: { sealed: Buffer; frame: SequencedFrame }[] = [];
    for (let sequence = state.last_seq; state.messages > 0 && sequence >= state.first_seq; sequence -= 1) {
      const sealed = await storedAt(manager, sequence);
      const frame = sealed && store.openFrame(sealed);
      if (!sealed || !frame) {
        refuseAnotherLog(sealed, [store.checkpoint.origin, formerOrigin]);
        break;
      }
      if (frame.firstIndex < store.log.size) {
        requireHeld(store, frame);
        break;
      }
      ahead.unshift({ sealed, frame });
    }
    for (const { sealed, frame } of ahead) {
      store.adopt(frame);
      await store.commit([sealed], { size: store.log.size, root: store.log.root() });
    }
    return new Fence(manager, state.last_seq);
  }

  /** Publishes the next frame, or throws `fenced` if the stream has moved without this writer. */
  async publish(sealed: Buffer): Promise<void> {
    const expect = { lastSequence: this.#lastSequence };
    for (const deadline = Date.now() + patienceMillis; ; await sleep(50)) {
      try {
        await this.#client.publish(internal.sequenced, sealed, { expect, timeout: 2000 });
        break;
      } catch (error) {
        if (hasCode(error, JetStreamApiCodes.StreamWrongLastSequence)) {
          // An attempt that timed out may have landed after all.
          if ((await storedAt(this.#manager, expect.lastSequence + 1))?.equals(sealed)) break;
          throw new LedgerError(
            "fenced",
            "the log stream has moved: another writer has it, or the broker lost its store.",
          );
        }
        if (Date.now() > deadline)
          throw new LedgerError("ledger_unavailable", `cannot publish to the log stream (${messageOf(error)}).`);
        await ensureStream(this.#manager, logStream).catch(() => {});
      }
    }
    this.#lastSequence += 1;
  }
}

async function storedAt(manager: JetStreamManager, sequence: number): Promise<Buffer | undefined> {
  const message = await manager.streams.getMessage(logStream.name, { seq: sequence });
  return message ? Buffer.from(message.data) : undefined;
}

function requireHeld({ log }: Store, { firstIndex, entries }: SequencedFrame): void {
  const held =
    firstIndex + entries.length <= log.size &&
    entries.every((entry, place) => sameBytes(entry, log.leaf(firstIndex + place)));
  if (!held)
    throw new LedgerError("rollback", `the log stream holds other entries from ${firstIndex} on than this home does.`);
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
