import { type JsMsg, jetstreamManager } from "@nats-io/jetstream";
import { headers, type MsgHdrs, type NatsConnection } from "@nats-io/transport-node";
import { followStream } from "../../infra/broker/follow.js";
import { ensureStream, inboundStream, internal } from "../../infra/broker/streams.js";
import { repeat, waitFor } from "../../infra/wait.js";
import { encodeEvent } from "../../proto/event.js";
import { decodeSubmission, type Submission } from "../../proto/frame.js";
import { encodeFrameRefusal, encodeReceipt, isLogged, type Result } from "../../proto/receipt.js";
import { genesisEvent } from "../keys/genesis.js";
import type { Keyring } from "../keys/keyring.js";
import { peekCheckpoint } from "../proofs/checkpoint.js";
import { formatProof } from "../proofs/tlog-proof.js";
import { ledgerAttestation } from "../records/record.js";
import { WitnessRounds } from "../witness/rounds.js";
import { Fence } from "./fence.js";
import { RecordService } from "./record-service.js";
import { serveRotation } from "./rotate.js";
import { Sequencer } from "./sequencer.js";
import type { Store } from "./store.js";

interface Waiting {
  readonly message: JsMsg;
  readonly results: readonly Result[];
}

/**
 * Runs the one writer: takes submissions from the inbound stream, commits them, and sends receipts.
 * `halt` must end the process: after a failed write, what is in memory can no longer be trusted.
 * The result stops the writer cleanly.
 */
export async function startWriter(
  connection: NatsConnection,
  store: Store,
  keyring: Keyring,
  halt: (error: unknown) => never,
): Promise<() => Promise<void>> {
  const manager = await jetstreamManager(connection);
  const fence = await Fence.take(manager, store, keyring.previous && peekCheckpoint(keyring.previous).origin);
  const sequencer = new Sequencer(store);
  const records = new RecordService(connection, store, halt);
  const witnesses = new WitnessRounds(store);
  let waiting: Waiting[] = [];
  let committing: Promise<void> | undefined;
  let answeredSequence = 0;
  let stopping = false;
  /** The batch holds a record of the writer's own, for which no producer waits. */
  let unclaimed = false;

  /** Takes whatever is waiting, with no timer: under load, each fsync covers more. */
  async function commit(): Promise<void> {
    const batch = sequencer.takeBatch();
    const answering = waiting;
    waiting = [];
    unclaimed = false;
    for (const frame of batch.frames) await fence.publish(frame);
    if (batch.frames.length > 0) await store.commit(batch.frames, batch.head);
    records.add(batch.records);
    witnesses.add(batch.records);
    for (const one of answering) answer(one);
    announce();
  }

  async function commitWhileWaiting(): Promise<void> {
    // Lets the rest of this read from the socket join the batch.
    await Promise.resolve();
    while (waiting.length > 0 || unclaimed) await commit();
    committing = undefined;
  }

  function answer({ message, results }: Waiting): void {
    answeredSequence = message.seq;
    const { checkpoint, log } = store;
    const extra = newestRecordHeader();
    const [first] = results;
    if (first && isLogged(first) && message.headers?.has(internal.headers.proof)) {
      const proof = formatProof(first.index, log.inclusionProof(first.index, checkpoint.size), checkpoint);
      extra.set(internal.headers.proof, Buffer.from(proof).toString("base64"));
      extra.set(internal.headers.entry, Buffer.from(log.leaf(first.index)).toString("base64"));
    }
    reply(message, encodeReceipt({ checkpoint: checkpoint.note, results }), extra);
  }

  function reply(message: JsMsg, body: Uint8Array, extra?: MsgHdrs): void {
    const subject = message.headers?.get(internal.headers.replyTo);
    if (subject) connection.publish(subject, body, { headers: extra });
  }

  function newestRecordHeader(): MsgHdrs {
    const extra = headers();
    extra.set(internal.headers.newestRecord, String(records.newest));
    return extra;
  }

  function announce(): void {
    connection.publish(internal.checkpoint, store.checkpoint.note, { headers: newestRecordHeader() });
  }

  function receive(message: JsMsg): void {
    if (stopping) return;
    let submission: Submission;
    try {
      submission = decodeSubmission(Buffer.from(message.data.buffer, message.data.byteOffset, message.data.length));
    } catch (error) {
      reply(message, encodeFrameRefusal(error));
      return;
    }
    try {
      waiting.push({ message, results: sequencer.accept(submission) });
    } catch (error) {
      halt(error);
    }
    committing ??= commitWhileWaiting().catch(halt);
  }

  /** A restarted writer reads the inbound stream from its start, so what is answered must go. */
  async function trimInbound(): Promise<void> {
    const sequence = answeredSequence;
    answeredSequence = 0;
    if (sequence > 0) await manager.streams.purge(inboundStream.name, { seq: sequence + 1 }).catch(() => {});
  }

  if (store.log.size === 0) {
    const genesis = genesisEvent(keyring.log.verifier, keyring.auditor.verifier, keyring.previous);
    sequencer.accept({ ...ledgerAttestation, events: [{ bytes: encodeEvent(genesis) }] });
    await commit();
    await store.writeBehind();
  }
  const stopRotating = serveRotation(connection, store, witnesses, async (event) => {
    sequencer.accept({ ...ledgerAttestation, events: [{ bytes: encodeEvent(event) }] });
    const { size } = store.log;
    unclaimed = true;
    committing ??= commitWhileWaiting().catch(halt);
    await waitFor(() => store.checkpoint.size >= size, Number.POSITIVE_INFINITY, 2);
  });
  await ensureStream(manager, inboundStream);
  const stops = [
    followStream(manager, inboundStream, "start", receive),
    repeat(250, () => store.writeBehind(), halt),
    repeat(250, trimInbound, halt),
    repeat(1000, announce, halt),
  ];

  return async () => {
    stopping = true;
    stopRotating();
    await Promise.all(stops.map((stop) => stop()));
    await committing;
    await witnesses.stop();
    await store.close();
    await trimInbound();
  };
}
