import type { JetStreamManager, JsMsg } from "@nats-io/jetstream";
import { headers, type MsgHdrs, type NatsConnection } from "@nats-io/transport-node";
import { followStream } from "../../infra/broker/follow.js";
import { inboundStream, internal } from "../../infra/broker/streams.js";
import { warnOnce } from "../../infra/report.js";
import { repeat, waitFor } from "../../infra/wait.js";
import { type Event, encodeEvent } from "../../proto/event.js";
import { decodeSubmission, type Submission } from "../../proto/frame.js";
import { encodeFrameRefusal, encodeReceipt, isLogged, type Result } from "../../proto/receipt.js";
import { tallyKeyPurpose } from "../budgets/tally.js";
import { confirmOnStandby, serveFollowers } from "../cluster/leader.js";
import { genesisEvent } from "../keys/genesis.js";
import type { Keyring } from "../keys/keyring.js";
import { formatProof } from "../proofs/tlog-proof.js";
import { ledgerAttestation } from "../state/record.js";
import { WitnessRounds } from "../witness/rounds.js";
import type { Fence } from "./fence.js";
import { Meter } from "./meter.js";
import { serveProofs } from "./proof-service.js";
import { RecordService } from "./record-service.js";
import { serveRotation } from "./rotate.js";
import { Sequencer } from "./sequencer.js";
import type { Store } from "./store.js";

interface Waiting {
  readonly message: JsMsg;
  readonly results: readonly Result[];
}

const announceMillis = 20;

/** What a home's ledger service works with, whether it leads or follows. */
export interface NodeParts {
  readonly connection: NatsConnection;
  readonly manager: JetStreamManager;
  readonly store: Store;
  readonly keyring: Keyring;
  /** Ends the process: after a failed write, what is in memory can no longer be trusted. */
  halt(error: unknown): never;
}

/** Runs the one writer: takes submissions from the inbound stream, commits them, and sends receipts. The result stops it. */
export async function startWriter(
  { connection, manager, store, keyring, halt }: NodeParts,
  fence: Fence,
  firstRecord?: Event,
): Promise<() => Promise<void>> {
  const meter = new Meter(store, keyring.derive(tallyKeyPurpose));
  const sequencer = new Sequencer(store, meter);
  const records = new RecordService(connection, store, halt);
  let witnesses: WitnessRounds | undefined;
  let waiting: Waiting[] = [];
  let committing: Promise<void> | undefined;
  let announcing: NodeJS.Timeout | undefined;
  let answeredSequence = 0;
  let stopping = false;
  /** The next batch must be committed even if no producer waits for it. The first signs what was adopted. */
  let unclaimed = true;

  /** Takes whatever is waiting, with no timer: under load, each fsync covers more. */
  async function commit(): Promise<void> {
    const { frames, head } = sequencer.takeBatch();
    const { leadership } = store;
    const answering = waiting;
    waiting = [];
    unclaimed = false;
    for (const frame of frames) await fence.publish(frame);
    const isWanted = (): boolean => !stopping && store.leadership === leadership;
    const [confirmed] = await Promise.all([
      head.size === store.checkpoint.size || confirmOnStandby(connection, leadership, head, isWanted),
      store.persist(frames, head.size),
    ]);
    if (!confirmed) {
      // The operator has dropped the standby. That record must pass the fence before anything is signed without it.
      waiting = [...answering, ...waiting];
      unclaimed = true;
      return;
    }
    const committed = store.sign(head);
    records.add(committed);
    meter.add(committed);
    witnesses?.add(committed);
    for (const one of answering) answer(one);
    // A record must be in force everywhere at once. Otherwise waking every listener for each commit would slow the next.
    if (committed.length > 0) announce();
    else announcing ??= setTimeout(announce, announceMillis);
  }

  async function commitWhileWaiting(): Promise<void> {
    // Lets the rest of this read from the socket join the batch.
    await Promise.resolve();
    while ((waiting.length > 0 || unclaimed) && !stopping) await commit();
    committing = undefined;
  }

  function logOwn(event: Event): void {
    sequencer.accept({ ...ledgerAttestation, events: [{ bytes: encodeEvent(event) }] });
    unclaimed = true;
  }

  function answer({ message, results }: Waiting): void {
    answeredSequence = message.seq;
    const { checkpoint, log } = store;
    const extra = stateHeaders();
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

  function stateHeaders(): MsgHdrs {
    const extra = headers();
    extra.set(internal.headers.newestRecord, String(records.newest));
    extra.set(internal.headers.term, String(store.leadership.term));
    return extra;
  }

  function announce(): void {
    clearTimeout(announcing);
    announcing = undefined;
    connection.publish(internal.checkpoint, store.checkpoint.note, { headers: stateHeaders() });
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

  if (store.log.size === 0) logOwn(genesisEvent(keyring.log.verifier, keyring.auditor.verifier, keyring.previous));
  if (firstRecord) logOwn(firstRecord);
  committing = commitWhileWaiting().catch(halt);
  // With a standby away, this commit waits for an operator's record, which can only come in once the writer listens.
  if (store.leadsAlone) await committing;
  const rounds = new WitnessRounds(store);
  witnesses = rounds;
  const stopRotating = serveRotation(connection, store, rounds, async (event) => {
    logOwn(event);
    const { size } = store.log;
    committing ??= commitWhileWaiting().catch(halt);
    await waitFor(() => store.checkpoint.size >= size, Number.POSITIVE_INFINITY, 2);
  });
  serveFollowers(connection, store, halt);
  serveProofs(connection, store, () => records.newest);
  const stops = [
    followStream(manager, inboundStream, "start", receive),
    repeat(250, trimInbound, halt),
    repeat(1000, announce, halt),
    repeat(1000, () => meter.catchUp(), warnOnce("spending could not be counted")),
  ];

  return async () => {
    stopping = true;
    stopRotating();
    await Promise.all(stops.map((stop) => stop()));
    await committing;
    announce();
    await rounds.stop();
    await trimInbound();
  };
}
