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
  /** Asks the writer to log a submission. A "proved" one is answered with its first event's proof too. */
  submit: (kind: "plain" | "proved" | "*"): string => `ledger.submit.${kind}`,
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
    /** On a checkpoint, an id that changes whenever submissions may have missed the writer. */
    listening: "Ledger-Listening",
    /** The index of the log's newest record, so that ingest notices a new lease or a revocation. */
    newestRecord: "Ledger-Newest-Record",
  },
} as const;

/**
 * Recent sequenced frames. It fences a second writer and feeds the other nodes; the log has the rest. On one server it is
 * kept in memory, since nothing rests on its durability and its writes would slow the journal's fsync.
 */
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
