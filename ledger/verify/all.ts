import { once } from "node:events";
import { availableParallelism } from "node:os";
import { Worker } from "node:worker_threads";
import type { Home } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import type { Refused } from "../../proto/receipt.js";
import { type Evidence, openEvidence } from "../evidence.js";
import { PostingList } from "../index/postings.js";
import { spansOf } from "../index/segment.js";
import { requireLoggedKeys } from "../keys/logged-keys.js";
import { native } from "../keys/native.js";
import { judgementOf } from "../lifecycle/verdict.js";
import { damagedTile, hashBytes, tilePath, tileWidth } from "../log/layout.js";
import { describeCheckpoint, openCheckpoint } from "../proofs/checkpoint.js";
import { sameBytes } from "../proofs/primitives.js";
import { indexWarning } from "./action.js";
import { type AuditJob, type AuditResult, auditTiles, leafOf, rootOf } from "./audit.js";
import { failedReport, type Report } from "./report.js";

/** Judges the integrity of the whole log and its index. `since` holds signed checkpoints that it must extend. */
export async function verifyAll(home: Home, since: readonly string[] = []): Promise<Report> {
  let checkpoint: Report["checkpoint"] | undefined;
  try {
    const evidence = openEvidence(home);
    checkpoint = describeCheckpoint(evidence.checkpoint);
    const results = await runJobs(jobsFor(home, evidence));
    checkUpperLevels(evidence, Buffer.concat(results.map((result) => result.roots)));
    const [untrue] = results.flatMap((result) => result.untrue);
    if (untrue !== undefined) {
      throw new LedgerError(
        "entries_omitted",
        `the signed index misreports the entries from ${untrue} on. Run "ledger rebuild".`,
      );
    }
    requireLoggedKeys(evidence.chain, evidence.log, evidence.find);
    const indexSound =
      checkpoint.size === 0 || (evidence.manifest && results.every((result) => result.damaged.length === 0));
    const checked = [
      `the checkpoint of ${checkpoint.size} entries is signed by this log's key`,
      "every entry and every stored hash was recomputed, and gives that checkpoint's root",
      ...(indexSound ? ["the index lists exactly the log's entries"] : []),
      ...(since.length === 0 ? [] : [checkExtends(evidence, since)]),
    ];
    return { ...judgementOf([]), checkpoint, checked, warnings: indexSound ? [] : [indexWarning] };
  } catch (error) {
    return failedReport(error, checkpoint);
  }
}

/** One job for each index segment, and one for the whole tiles after the last. */
function jobsFor(home: Home, { storedSize, manifest }: Evidence): AuditJob[] {
  const endTile = Math.floor(storedSize / tileWidth);
  const starts = [...spansOf(storedSize).map(({ start }) => start / tileWidth), endTile - (endTile % 16), endTile];
  return starts.slice(1).map((end, place) => ({
    logFolder: home.log,
    indexFolder: home.index,
    firstTile: starts[place] ?? 0,
    endTile: end,
    seed: manifest?.seed ?? 0,
    segments: manifest?.segments ?? [],
  }));
}

async function runJobs(jobs: readonly AuditJob[]): Promise<AuditResult[]> {
  const results: AuditResult[] = [];
  // A small log is done before a thread could start.
  if ((jobs.at(-1)?.endTile ?? 0) < 256) {
    for (const job of jobs) results.push(await auditTiles(job, new PostingList()));
    return results;
  }
  const queue = jobs.entries();
  const workers = Array.from(
    { length: Math.min(2, availableParallelism()) },
    () => new Worker(new URL("audit-worker.js", import.meta.url)),
  );
  async function drive(worker: Worker): Promise<void> {
    for (const [place, job] of queue) {
      worker.postMessage(job);
      const result: AuditResult | Refused = (await once(worker, "message"))[0];
      if ("code" in result) throw LedgerError.from(result.code, result.message);
      results[place] = result;
    }
  }
  try {
    await Promise.all(workers.map(drive));
  } finally {
    await Promise.all(workers.map((worker) => worker.terminate()));
  }
  return results;
}

/** Takes the recomputed roots of the whole tiles on disk up to the checkpoint's root. */
function checkUpperLevels({ log, checkpoint }: Evidence, tileRoots: Buffer): void {
  const roots: Buffer[] = [];
  for (let offset = 0; offset < tileRoots.length; offset += hashBytes) {
    const tile = roots.length;
    roots.push(tileRoots.subarray(offset, offset + hashBytes));
    // Reading a node proves the upper tiles that it rests on.
    if (!sameBytes(log.node(8, tile), tileRoots.subarray(offset, offset + hashBytes))) {
      throw damagedTile(tilePath("entries", tile, tileWidth), "does not match the signed checkpoint");
    }
  }
  for (let first = roots.length * tileWidth; first < checkpoint.size; first += tileWidth) {
    const length = Math.min(tileWidth, checkpoint.size - first);
    roots.push(rootOf(Array.from({ length }, (_, place) => leafOf(log.leaf(first + place)))));
  }
  if (checkpoint.size > 0 && !sameBytes(rootOf(roots), checkpoint.root)) {
    throw new LedgerError("tampered", "the log's entries do not give the signed checkpoint's root.");
  }
}

function checkExtends({ log, chain }: Evidence, notes: readonly string[]): string {
  let largest = 0;
  for (const note of notes) {
    const old = openCheckpoint(native, note, chain, "the earlier checkpoint");
    if (old.size > log.size) {
      throw new LedgerError(
        "rollback",
        `the earlier checkpoint has ${old.size} entries, and the log only ${log.size}. It was put back to an older copy.`,
      );
    }
    if (!sameBytes(log.rootAt(old.size), old.root)) {
      throw new LedgerError(
        "tampered",
        `the log's first ${old.size} entries are not those of the earlier checkpoint. History was rewritten.`,
      );
    }
    largest = Math.max(largest, old.size);
  }
  const which = notes.length === 1 ? "the earlier checkpoint" : `${notes.length} earlier checkpoints, the largest`;
  return `the log extends ${which} of ${largest} entries`;
}
