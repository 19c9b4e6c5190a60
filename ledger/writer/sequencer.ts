import { hash } from "node:crypto";
import { type Attestation, decodeEntry, type Entry, encodeAttestation } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { decodeEvent, encodeEvent, nowMicros } from "../../proto/event.js";
import { type SourcedEvent, type Submission, sourceDigestBytes } from "../../proto/frame.js";
import { type Result, refused } from "../../proto/receipt.js";
import { claimShape } from "../budgets/claim.js";
import { derivedId, keyedDigest } from "../digests.js";
import { putHash } from "../log/hashing.js";
import { sealFrame, sequencedFrameBytes } from "../log/sequenced-frame.js";
import type { TreeHead } from "../proofs/merkle.js";
import { sameBytes } from "../proofs/primitives.js";
import type { Meter } from "./meter.js";
import { Ownership } from "./ownership.js";
import type { Store } from "./store.js";

/** Sealed frames that are ready to commit, and the tree that they lead to. */
export interface Batch {
  readonly frames: readonly Buffer[];
  readonly head: TreeHead;
}

/** Gives events their place in the log, in memory, and drops repeats. */
export class Sequencer {
  readonly #store: Store;
  readonly #origin: string;
  readonly #meter: Pick<Meter, "refusalOf">;
  readonly #ownership: Ownership;
  #frames: Buffer[] = [];
  #entries: Uint8Array[] = [];
  #bytes = 0;
  /** The tree before `#entries`. */
  #head: TreeHead;

  constructor(store: Store, meter: Pick<Meter, "refusalOf">) {
    this.#meter = meter;
    this.#ownership = new Ownership(store);
    this.#store = store;
    this.#origin = store.checkpoint.origin;
    this.#head = { size: store.log.size, root: store.log.root() };
  }

  /** Each event's result. None may be told to anyone until the next batch has been committed. */
  accept(submission: Submission): Result[] {
    const attestation = encodeAttestation(submission, nowMicros());
    const refusal = submission.claim && this.#refuseClaim(submission, submission.claim, attestation);
    if (refusal) return submission.events.map(() => refused(refusal));
    return submission.events.map((event) => this.#place(submission, event, attestation));
  }

  /** Takes all that was accepted since the last batch. */
  takeBatch(): Batch {
    this.#sealFrame();
    const batch = { frames: this.#frames, head: this.#head };
    this.#frames = [];
    return batch;
  }

  #place(from: Attestation, event: SourcedEvent, attestation: Uint8Array): Result {
    const { index } = this.#store;
    const entry = encodeEntry(event, attestation);
    const keys = index.keysOf(entry);
    const earlier = this.#earlier(entry, keys, from.channel === "import" ? "any" : "recent");
    if (earlier?.isRepeat) return { status: 200, index: earlier.original.index };
    if (earlier) return this.#refuseConflict(earlier.original, decodeEntry(entry, 0));
    // The server itself writes a machine's records, and the notes of its conflicts.
    const foreign =
      from.machine && from.channel !== "ledger" && this.#ownership.foreignIn(decodeEvent(event.bytes), from.machine);
    if (foreign) {
      const message = `${foreign} belongs to another machine. Give this machine's actions and sessions ids of their own.`;
      return refused(new LedgerError("not_yours", message));
    }

    const place = this.#store.append(entry, keys);
    this.#entries.push(entry);
    this.#bytes += entry.length + 4;
    if (this.#bytes >= sequencedFrameBytes) this.#sealFrame();
    return { status: 201, index: place };
  }

  /** The entry that the same agent on the same machine logged under this event id, if there is one. */
  #earlier(entry: Buffer, keys: readonly number[], age: "recent" | "any") {
    const { log, index } = this.#store;
    const candidates = index.earlier(keys[0] ?? 0, age);
    if (candidates.length === 0) return undefined;
    const fresh = decodeEntry(entry, log.size);
    const sameId = candidates
      .map((at) => log.entry(at))
      .filter((old) => old.agent === fresh.agent && old.machine === fresh.machine && old.event.id === fresh.event.id);
    const repeated = sameId.find((old) => sameBytes(old.sourceDigest, fresh.sourceDigest));
    const original = repeated ?? sameId[0];
    return original && { original, isRepeat: repeated !== undefined };
  }

  /** A claim that is sent again is granted again. Only an approval's use can be there with other bytes. */
  #refuseClaim({ events, person }: Submission, claim: string, attestation: Uint8Array): LedgerError | undefined {
    const earlier = events
      .map((event) => encodeEntry(event, attestation))
      .map((entry) => this.#earlier(entry, this.#store.index.keysOf(entry), "any"));
    if (earlier.every((one) => one?.isRepeat)) return undefined;
    if (earlier.some((one) => one?.isRepeat === false))
      return new LedgerError("approval_refused", "another call has used this approval. Ask for a new one.");
    return this.#meter.refusalOf(claimShape.parse(JSON.parse(claim)), person);
  }

  /** The refusal becomes a note on the original's action. Its id is keyed, so no producer can take it first. */
  #refuseConflict(original: Entry, fresh: Entry): Result {
    const { id: eventId, actionId, sessionId } = original.event;
    const id = derivedId("rej", eventId, keyedDigest(this.#store.frameKey, fresh.sourceDigest));
    const note = encodeEvent({
      id,
      kind: "security",
      phase: "note",
      actionId,
      sessionId,
      rejection: { code: "event_conflict", eventId },
    });
    const { agent, leaseId, machine, person } = fresh;
    this.accept({ agent, channel: "ledger", leaseId, machine, person, events: [{ bytes: note }] });
    const cause = `the event id ${eventId} is already logged, as entry ${original.index}, with other bytes`;
    return refused(new LedgerError("event_conflict", `${cause}. Give each event an id of its own.`));
  }

  #sealFrame(): void {
    if (this.#entries.length === 0) return;
    const { log, frameKey } = this.#store;
    const frame = {
      origin: this.#origin,
      firstIndex: this.#head.size,
      previousRoot: this.#head.root,
      entries: this.#entries,
    };
    this.#frames.push(sealFrame(frame, frameKey));
    this.#head = { size: log.size, root: log.root() };
    this.#entries = [];
    this.#bytes = 0;
  }
}

/** An Entry, by joining its encoded fields: the event (1), its source digest (2), and the attestation. */
function encodeEntry({ bytes, sourceDigest }: SourcedEvent, attestation: Uint8Array): Buffer {
  const lengthBytes = bytes.length < 0x80 ? 1 : bytes.length < 0x4000 ? 2 : 3;
  const digestAt = 1 + lengthBytes + bytes.length + 2;
  const entry = Buffer.allocUnsafe(digestAt + sourceDigestBytes + attestation.length);
  entry[0] = 0x0a;
  for (let place = 0; place < lengthBytes; place += 1) {
    entry[1 + place] = ((bytes.length >>> (7 * place)) & 0x7f) | (place < lengthBytes - 1 ? 0x80 : 0);
  }
  entry.set(bytes, 1 + lengthBytes);
  entry[digestAt - 2] = 0x12;
  entry[digestAt - 1] = sourceDigestBytes;
  if (sourceDigest) {
    entry.set(sourceDigest, digestAt);
  } else {
    entry[digestAt] = 1;
    putHash(entry, digestAt + 1, hash("sha256", bytes, "binary"));
  }
  entry.set(attestation, digestAt + sourceDigestBytes);
  return entry;
}
