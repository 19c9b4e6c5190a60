import type { Msg } from "@nats-io/transport-node";
import { followCheckpoints } from "../../infra/broker/checkpoints.js";
import { followStream } from "../../infra/broker/follow.js";
import { internal, logStream } from "../../infra/broker/streams.js";
import { repeat } from "../../infra/wait.js";
import { toBase64 } from "../../proto/base64.js";
import { hasCode, LedgerError } from "../../proto/errors.js";
import { type Checkpoint, peekCheckpoint } from "../proofs/checkpoint.js";
import { sameBytes } from "../proofs/primitives.js";
import type { NodeParts } from "../writer/node-parts.js";
import { askEntries, askLeader, type Confirmation, termOf } from "./leader.js";

/** How long the log stream gets to bring a frame, before the leader is asked for it. */
const streamWaitMillis = 200;

/**
 * Keeps this home's log a copy of the leader's, and signs nothing. As the standby it also confirms each
 * commit once that is on its disk. `onDiverged` must drop the unsigned entries and end the process.
 * The result stops it.
 */
export function startFollower(
  { connection, manager, store, halt }: NodeParts,
  leaderTerm: number,
  onDiverged: () => void,
): () => Promise<void> {
  const { log } = store;
  /** Frames that are in `log` and not yet in the journal. */
  let adopted: Buffer[] = [];
  let announced: Checkpoint | undefined;
  let asked: Msg | undefined;
  let term = Math.max(leaderTerm, store.leadership.term);
  let behindSince: number | undefined;
  let diverged = false;
  let stopping = false;
  let working: Promise<void> | undefined;
  let again = false;

  function take(sealed: Uint8Array): boolean {
    const frame = store.openFrame(sealed);
    if (
      !frame ||
      diverged ||
      stopping ||
      frame.firstIndex > log.size ||
      frame.firstIndex + frame.entries.length <= log.size
    )
      return false;
    try {
      store.adopt(frame);
    } catch (error) {
      diverged = hasCode(error, "rollback") || halt(error);
      return false;
    }
    adopted.push(Buffer.from(sealed));
    return true;
  }

  async function persist(): Promise<void> {
    const frames = adopted;
    adopted = [];
    await store.persist(frames, log.size);
  }

  function acceptIfHeld(checkpoint: Checkpoint): void {
    if (checkpoint.size <= store.checkpoint.size || checkpoint.size > store.durableSize) return;
    if (sameBytes(log.rootAt(checkpoint.size), checkpoint.root)) store.acceptSigned(checkpoint);
    else diverged = true;
  }

  function confirmIfHeld(request: Msg): void {
    const wanted = request.json<Confirmation>();
    if (wanted.size > store.durableSize) return;
    asked = undefined;
    if (wanted.root === toBase64(log.rootAt(wanted.size))) request.respond(request.data);
    else diverged = true;
  }

  async function step(): Promise<void> {
    await persist();
    if (announced) acceptIfHeld(announced);
    if (asked && !stopping && !diverged) confirmIfHeld(asked);
    if (diverged) return recover();

    const wanted = Math.max(announced?.size ?? 0, asked?.json<Confirmation>().size ?? 0);
    behindSince = wanted > log.size ? (behindSince ?? Date.now()) : undefined;
    if (behindSince !== undefined && Date.now() - behindSince >= streamWaitMillis)
      again = take(await askEntries(connection, log.size)) || again;
  }

  /** A leader that crashed may never sign its last frames. All that it did sign must be kept when they are dropped. */
  async function recover(): Promise<void> {
    const leader = await askLeader(connection);
    if (!leader || leader.term < term || stopping) return;
    acceptIfHeld(peekCheckpoint(leader.checkpoint));
    if (store.durableSize === store.checkpoint.size) {
      throw new LedgerError(
        "fenced",
        'the leader\'s log does not extend what this home holds as signed. Compare them with "ledger verify --all --since-checkpoint".',
      );
    }
    stopping = true;
    onDiverged();
  }

  function wake(): void {
    again = true;
    working ??= (async () => {
      await Promise.resolve();
      while (again && !stopping) {
        again = false;
        await step();
      }
      working = undefined;
    })().catch(halt);
  }

  const subscriptions = [
    followCheckpoints(connection, (message) => {
      if (termOf(message) < term) return;
      term = termOf(message);
      announced = peekCheckpoint(message.string());
      wake();
    }),
    connection.subscribe(internal.standby(store.node), {
      callback(_, message) {
        // A leader that has been replaced must never be confirmed again.
        if (message.json<Confirmation>().term < Math.max(term, store.leadership.term)) return;
        asked = message;
        wake();
      },
    }),
  ];
  const stops = [
    followStream(manager, logStream, "now", (message) => take(message.data) && wake()),
    repeat(100, wake, halt),
  ];

  return async () => {
    stopping = true;
    for (const subscription of subscriptions) subscription.unsubscribe();
    await Promise.all(stops.map((stop) => stop()));
    await working;
    await persist();
  };
}
