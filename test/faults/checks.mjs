// What must hold after every fault.
import { askSocket } from "../../dist/infra/socket.js";
import { native } from "../../dist/ledger/keys/native.js";
import { loadChain } from "../../dist/ledger/keys/public-keys.js";
import { readPublished } from "../../dist/ledger/keys/published.js";
import { openLog } from "../../dist/ledger/log/open.js";
import { openCheckpoint } from "../../dist/ledger/proofs/checkpoint.js";
import { checkInclusion, leafHash } from "../../dist/ledger/proofs/merkle.js";
import { sameBytes } from "../../dist/ledger/proofs/primitives.js";
import { verifyAll } from "../../dist/ledger/verify/all.js";
import { until } from "./processes.mjs";
import { digestsSql, replayedDigests } from "./replay.mjs";

/** A broken promise, as opposed to a rig that did not recover in time. */
export class Violation extends Error {}

export class Checks {
  #rig;
  /** By note. Each signature is checked once. */
  #checkpoints = new Map();

  constructor(rig) {
    this.#rig = rig;
  }

  /** Lets the load finish and every node catch up, then checks each node. Returns the log's size. */
  async all() {
    const { load, nodes, edges } = this.#rig;
    await Promise.all([load.pause(), ...edges.map((edge) => edge.settle())]);
    if (load.refusals.length > 0) throw new Violation(`refused: a producer was told ${load.refusals[0]}`);
    this.noFork();
    const seen = this.#seen();
    const size = Math.max(...seen.map((checkpoint) => checkpoint.size));
    await until(`every node to hold ${size} entries`, () =>
      nodes.every(({ home }) => readPublished(home).size >= size),
    );
    const replays = new Map();
    for (const { home } of nodes) {
      const signed = opened(home);
      requireConsistent(signed.log, seen);
      this.#requireReceipts(signed.log);
      requireOnceInOrder(signed.log, load.receipts);
      for (const edge of edges) requireDecisions(signed.log, edge);
      const report = await verifyAll(home);
      if (report.verdict !== "verified") throw new Violation(`damaged: verify --all says ${JSON.stringify(report)}`);
      await requireTables(home, size, replays);
    }
    return size;
  }

  /** Holds even in the middle of a fault: no checkpoint contradicts a log that is long enough to judge it. */
  noFork() {
    const seen = this.#seen();
    for (const { home } of this.#rig.nodes) {
      const { log } = opened(home);
      requireConsistent(
        log,
        seen.filter(({ size }) => size <= log.size),
      );
    }
  }

  #seen() {
    const { load, nodes, leader } = this.#rig;
    const chain = loadChain(leader.home);
    for (const note of [
      ...load.receipts.map(({ checkpoint }) => checkpoint),
      ...nodes.flatMap(({ trap }) => trap.signed()),
    ])
      if (!this.#checkpoints.has(note)) this.#checkpoints.set(note, openCheckpoint(native, note, chain));
    return [...this.#checkpoints.values()];
  }

  #requireReceipts(log) {
    for (const { ids, indexes, checkpoint } of this.#rig.load.receipts) {
      const head = this.#checkpoints.get(checkpoint);
      const last = indexes.at(-1);
      const proves =
        indexes.every((index, place) => index < head.size && log.entry(index).event.id === ids[place]) &&
        checkInclusion(native, leafHash(native, log.leaf(last)), last, log.inclusionProof(last, head.size), head);
      if (!proves) throw new Violation(`lost: the receipt for ${ids[0]}, at entry ${indexes[0]}, no longer proves`);
    }
  }
}

export function opened(home) {
  try {
    return openLog(home);
  } catch (error) {
    throw new Violation(`lost: ${error.message}`);
  }
}

function requireConsistent(log, checkpoints) {
  for (const { size, root } of checkpoints)
    if (!sameBytes(log.rootAt(size), root))
      throw new Violation(`forked: a checkpoint of ${size} entries was signed that this log does not extend`);
}

/** With the load paused, the log must hold exactly what each producer has receipts for. */
function requireOnceInOrder(log, receipts) {
  const logged = Array.from(log.entries(), ({ event }) => event.id);
  if (new Set(logged).size < logged.length) throw new Violation("repeated: an event is in the log twice");
  for (const name of new Set(receipts.map(({ producer }) => producer))) {
    const sent = receipts.flatMap(({ producer, ids }) => (producer === name ? ids : []));
    if (logged.filter((id) => id.startsWith(`load-${name}-`)).join() !== sent.join())
      throw new Violation(`reordered: the log does not hold producer ${name}'s events as they were sent`);
  }
}

/** Whatever a client was told is in the log, once and under its machine. Only a full disk may lose a fault's denial. */
function requireDecisions(log, { id, heard }) {
  const own = Array.from(log.entries()).filter(({ machine }) => machine === id);
  const gap = own.find(({ event }) => event.record?.type === "spool_gap");
  if (gap) throw new Violation(`lost: an edge reports a gap: ${gap.event.record.body}`);
  const callIds = new Map(own.flatMap(({ event }) => (event.callId ? [[event.actionId, event.callId]] : [])));
  const decisions = own.flatMap(({ event }) => (event.decision ? [event] : []));
  for (const { callId, isSecret, ruling, isFault, onFullDisk } of heard) {
    if (isSecret && ruling === "allow") throw new Violation(`allowed: ${callId} got past the policy`);
    const logged = decisions
      .filter(({ actionId }) => callIds.get(actionId) === callId)
      .map(({ decision }) => decision.ruling);
    // A kill can come between a decision and its reply. The client is then denied, and the log has both.
    const isRight = isFault ? onFullDisk || logged.includes("deny") : logged.join() === ruling;
    if (!isRight) throw new Violation(`lost: a client heard ${ruling} for ${callId}, and the log has [${logged}]`);
  }
}

async function requireTables(home, minSize, replays) {
  const ask = () => askSocket(home.sqlSocket, "/sql", { sql: digestsSql, minSize }).catch(() => undefined);
  const { rows } = await until("the tables to answer", ask);
  const size = Number(rows.find(([table]) => table === "cursor")[1]);
  if (!replays.has(size)) replays.set(size, await replayedDigests(opened(home), size));
  const [table] = rows.find(([name, digest]) => replays.get(size).get(name) !== digest) ?? [];
  if (table) throw new Violation(`misprojected: the table ${table} differs from a fresh replay of ${size} entries`);
}
