import {
  DiscardPolicy,
  JetStreamApiCodes,
  type JetStreamManager,
  jetstreamManager,
  StorageType,
  type StreamConfig,
  type StreamInfo,
} from "@nats-io/jetstream";
import type { NatsConnection } from "@nats-io/transport-node";
import { hasCode } from "../../proto/errors.js";

export type StreamSpec = Partial<StreamConfig> & { name: string };

const mebibyte = 1024 * 1024;

/** Names inside the CORE account, which only the ledger's own processes can reach. */
export const internal = {
  inbound: "ledger.inbound",
  sequenced: "ledger.sequenced",
  /** The newest signed checkpoint, after every commit. On a cluster it is also a heartbeat. */
  checkpoint: "ledger.checkpoint",
  /** Asks the writer to publish its checkpoint again. */
  announce: "ledger.announce",
  /** Asks for the ledger's own records, from an index on. */
  records: "ledger.records",
  /** Asks the writer for its checkpoint, with proofs. */
  prove: "ledger.prove",
  /** What each node has heard from the joined machines. */
  presence: "ledger.presence",
  /** Asks the writer to hand the log to a new key. */
  rotate: "ledger.rotate",
  /** Asks who leads, and for its newest checkpoint. */
  leader: "ledger.leader",
  /** Asks the leader for a frame that the log stream no longer has. */
  entries: "ledger.entries",
  /** Asks a standby to confirm that a tree is on its disk. */
  standby: (node: string): string => `ledger.standby.${node}`,
  headers: {
    /** On a checkpoint, the leader's term. */
    term: "Ledger-Term",
    /** Where a submission's receipt goes. */
    replyTo: "Ledger-Reply-To",
    /** On a submission, asks for its first event's proof. On the receipt, holds it in base64. */
    proof: "Ledger-Proof",
    entry: "Ledger-Entry",
    /** The index of the log's newest record, so that ingest notices a new lease or a revocation. */
    newestRecord: "Ledger-Newest-Record",
  },
} as const;

// On one server both streams are kept in memory. Nothing rests on their durability, and their writes would slow the journal's fsync.

/** Submissions waiting for the sequencer. When it is full it refuses, and producers keep their events. */
export const inboundStream: StreamSpec = {
  name: "LEDGER_INBOUND",
  subjects: [internal.inbound],
  max_bytes: 128 * mebibyte,
  discard: DiscardPolicy.New,
  storage: StorageType.Memory,
};

/** Recent sequenced frames. It fences a second writer and feeds the projectors; the log has the rest. */
export const logStream: StreamSpec = {
  name: "LEDGER_LOG",
  subjects: [internal.sequenced],
  max_bytes: 32 * mebibyte,
  discard: DiscardPolicy.Old,
  storage: StorageType.Memory,
};

const placements = new WeakMap<JetStreamManager, Partial<StreamConfig>>();

/** Manages streams over a connection. On a cluster, those that it creates have three replicas, on disk. */
export async function openStreams(connection: NatsConnection): Promise<JetStreamManager> {
  // A cluster that is electing a leader says that JetStream is not enabled, so that is not checked here.
  const manager = await jetstreamManager(connection, { checkAPI: false, timeout: 2000 });
  if (connection.info?.cluster) placements.set(manager, { num_replicas: 3, storage: StorageType.File });
  return manager;
}

/** The stream's state, after creating it if it is missing. */
export async function ensureStream(manager: JetStreamManager, spec: StreamSpec): Promise<StreamInfo> {
  try {
    return await manager.streams.info(spec.name);
  } catch (error) {
    if (!hasCode(error, JetStreamApiCodes.StreamNotFound)) throw error;
    return manager.streams.add({ ...spec, ...placements.get(manager) });
  }
}
