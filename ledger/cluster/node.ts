import { setTimeout as sleep } from "node:timers/promises";
import type { NatsConnection } from "@nats-io/transport-node";
import { BackgroundJob } from "../../infra/background-job.js";
import { onReconnect } from "../../infra/broker/connection.js";
import { ensureStream, logStream, openStreams } from "../../infra/broker/streams.js";
import type { Home } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { graceMillis } from "../index/writer.js";
import type { Keyring } from "../keys/keyring.js";
import { writeTilesOnThread } from "../log/tile-thread.js";
import { peekCheckpoint } from "../proofs/checkpoint.js";
import { Fence } from "../writer/fence.js";
import type { NodeParts } from "../writer/node-parts.js";
import { startWriter } from "../writer/service.js";
import { Store } from "../writer/store.js";
import { startFollower } from "./follower.js";
import { askLeader } from "./leader.js";
import { type Leadership, leadershipEvent } from "./leadership.js";

export interface NodeState extends Leadership {
  readonly node: string;
  readonly role: "leader" | "standby" | "replica";
  /** How much this home holds as signed. */
  readonly size: number;
}

export interface LedgerNode {
  state(): NodeState;
  /** Makes this standby the leader. `streamLost` is the operator's word that it was not dropped meanwhile. */
  promote(streamLost: boolean): Promise<void>;
  stop(): Promise<void>;
}

/** Runs a home's ledger service, in the role that the log gives it. Outside a cluster that is always the leader. */
export async function startNode(
  connection: NatsConnection,
  home: Home,
  keyring: Keyring,
  halt: NodeParts["halt"],
): Promise<LedgerNode> {
  const [store, manager, other] = await Promise.all([
    Store.open(home, keyring),
    openStreams(connection),
    askLeader(connection),
  ]);
  const parts = { connection, manager, store, keyring, halt };
  const { node } = store;
  // A restarted server has lost a stream that it kept in memory. A failure here is met again by the next commit.
  onReconnect(connection, () => void ensureStream(manager, logStream).catch(() => {}));
  const takeFence = (): Promise<Fence> =>
    Fence.take(manager, store, keyring.previous && peekCheckpoint(keyring.previous).origin);
  const follow = (): (() => Promise<void>) =>
    startFollower(parts, other?.term ?? 0, () => void dropUnsigned().catch(halt));
  const writingBehind: BackgroundJob = new BackgroundJob(
    async () => {
      await store.writeBehind();
      if (store.index.hasUnusedFiles) writingBehind.wake(graceMillis);
    },
    { restMillis: 250, onError: halt },
  );
  store.onBehind = () => writingBehind.wake();

  async function dropUnsigned(): Promise<void> {
    await writingBehind.stop();
    await store.close("drop_unsigned");
    halt(
      new LedgerError(
        "fenced",
        "this home held entries that the leader never signed. They are dropped, and it will follow again.",
      ),
    );
  }

  if (other && (other.leader === node || peekCheckpoint(other.checkpoint).origin !== keyring.origin)) {
    throw new LedgerError(
      "already_running",
      'another ledger is writing through this broker. To add a node to it, use "ledger cluster add-node".',
    );
  }
  const isReplaced = other !== undefined && other.term >= store.leadership.term;
  const fence = store.leadership.leader === node && !isReplaced ? await takeFence() : undefined;
  // The stream may have held a promotion.
  let leads = fence !== undefined && store.leadership.leader === node;
  let stopRole = fence && leads ? await startWriter(parts, fence) : follow();
  await store.writeBehind();
  store.writeTiles = writeTilesOnThread();
  writingBehind.wake();

  function requireStandby(): void {
    if (store.leadership.standby === node) return;
    const remedy = 'Only the standby is sure to hold every receipt; "ledger cluster status" names it';
    throw new LedgerError("not_standby", `the node ${node} is not the standby. ${remedy}.`);
  }

  async function takeOver(streamLost: boolean): Promise<void> {
    await stopRole();
    let taken: Fence;
    try {
      // With no more confirmations, a living leader gets at most one more commit onto the stream.
      await sleep(300);
      taken = await takeFence();
      // The stream may hold this node's own promotion, from an attempt that crashed.
      if (store.leadership.leader !== node) requireStandby();
      if (!taken.wasCurrent && !streamLost) {
        const remedy = "If you know that it was not, add --stream-lost";
        throw new LedgerError(
          "not_standby",
          `the log stream has lost its end, so it cannot show whether this standby was dropped. ${remedy}.`,
        );
      }
    } catch (error) {
      stopRole = follow();
      throw error;
    }
    const promotion = store.leadership.leader === node ? undefined : leadershipEvent({ change: "promoted", node });
    stopRole = await startWriter(parts, taken, promotion).catch(halt);
    leads = true;
  }

  let promoting: Promise<void> | undefined;
  return {
    state: () => ({
      ...store.leadership,
      node,
      role: leads ? "leader" : store.leadership.standby === node ? "standby" : "replica",
      size: store.checkpoint.size,
    }),
    async promote(streamLost) {
      if (leads) return;
      if (!promoting) requireStandby();
      promoting ??= takeOver(streamLost).finally(() => {
        promoting = undefined;
      });
      await promoting;
    },
    async stop() {
      await promoting?.catch(() => {});
      await stopRole();
      await writingBehind.stop();
      await store.close();
    },
  };
}
