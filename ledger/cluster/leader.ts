// What passes between the leader and the nodes that follow it.
import { setTimeout as sleep } from "node:timers/promises";
import type { Msg, NatsConnection } from "@nats-io/transport-node";
import { followCheckpoints } from "../../infra/broker/checkpoints.js";
import { internal } from "../../infra/broker/streams.js";
import { toBase64 } from "../../proto/base64.js";
import { LedgerError } from "../../proto/errors.js";
import { sealFrame, sequencedFrameBytes } from "../log/sequenced-frame.js";
import type { TreeHead } from "../proofs/merkle.js";
import type { Store } from "../writer/store.js";
import type { Leadership } from "./leadership.js";

export interface LeaderState extends Leadership {
  /** Its newest signed checkpoint. */
  readonly checkpoint: string;
}

/** Asks the standby to say once this tree is on its disk. */
export interface Confirmation {
  readonly term: number;
  readonly size: number;
  readonly root: string;
}

/** Answers other nodes for as long as this process leads. It halts on hearing of a later leader. */
export function serveFollowers(connection: NatsConnection, store: Store, halt: (error: unknown) => never): void {
  const serve = (subject: string, handle: (message: Msg) => unknown): unknown =>
    connection.subscribe(subject, {
      callback(_, message) {
        try {
          handle(message);
        } catch (error) {
          halt(error);
        }
      },
    });
  serve(internal.leader, (message) =>
    message.respond(JSON.stringify({ ...store.leadership, checkpoint: store.checkpoint.note } satisfies LeaderState)),
  );
  serve(internal.entries, (message) => message.respond(frameFrom(store, Number(message.string()))));
  followCheckpoints(connection, (message) => {
    if (termOf(message) > store.leadership.term)
      halt(new LedgerError("fenced", "another node has been promoted. This one will follow it."));
  });
}

export function termOf(announcement: Msg): number {
  return Number(announcement.headers?.get(internal.headers.term));
}

/** The state of whichever node answers as leader, if any does. */
export async function askLeader(connection: NatsConnection): Promise<LeaderState | undefined> {
  const reply = await connection.request(internal.leader, "", { timeout: 1000 }).catch(() => undefined);
  return reply?.json<LeaderState>();
}

/** A sealed frame of the leader's durable entries from `index`. It is empty if the leader has none, or does not answer. */
export async function askEntries(connection: NatsConnection, index: number): Promise<Uint8Array> {
  const reply = await connection.request(internal.entries, String(index), { timeout: 5000 }).catch(() => undefined);
  return reply?.data ?? new Uint8Array();
}

/** Resolves true once the standby, if there is one, has the tree on disk; or false once that is no longer wanted. */
export async function confirmOnStandby(
  connection: NatsConnection,
  { term, standby }: Leadership,
  head: TreeHead,
  isWanted: () => boolean,
): Promise<boolean> {
  if (standby === undefined) return true;
  const request = JSON.stringify({ term, size: head.size, root: toBase64(head.root) } satisfies Confirmation);
  while (isWanted()) {
    const reply = await connection
      .request(internal.standby(standby), request, { timeout: 1000 })
      .catch(() => undefined);
    if (reply?.string() === request) return true;
    await sleep(50);
  }
  return false;
}

function frameFrom({ log, durableSize, checkpoint, frameKey }: Store, firstIndex: number): Uint8Array {
  if (!(firstIndex < durableSize)) return new Uint8Array();
  const entries = [];
  for (let index = firstIndex, bytes = 0; index < durableSize && bytes < sequencedFrameBytes; index += 1) {
    const entry = log.leaf(index);
    entries.push(entry);
    bytes += entry.length + 4;
  }
  return sealFrame({ origin: checkpoint.origin, firstIndex, previousRoot: log.rootAt(firstIndex), entries }, frameKey);
}
