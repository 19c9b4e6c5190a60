import type { Home } from "../../infra/home.js";
import { readText } from "../../infra/user-files.js";
import { openEvidence } from "../../ledger/evidence.js";
import { native } from "../../ledger/keys/native.js";
import { type Checkpoint, openCheckpoint } from "../../ledger/proofs/checkpoint.js";
import { sameBytes } from "../../ledger/proofs/primitives.js";
import { checkpointsIn } from "../../ledger/proofs/saved-checkpoints.js";
import { verifyAll } from "../../ledger/verify/all.js";
import { failedReport, type Report } from "../../ledger/verify/report.js";
import { LedgerError } from "../../proto/errors.js";
import { usage } from "../invocation.js";
import { counted } from "../output/terminal.js";

/** Judges the whole log against every checkpoint in a file. The largest alone could be from after a rewrite. */
export async function verifySince(home: Home, path: string): Promise<Report> {
  const text = await readText(path, 256 * 1024 * 1024);
  let report: Report | undefined;
  try {
    const saved = checkpointsIn(text);
    const largest = saved.pop();
    if (!largest) throw usage(`${path} holds no checkpoint. Give a copy of log/checkpoint, a proof or a receipt.`);
    report = await verifyAll(home, largest.note);
    if (report.verdict !== "verified" || saved.length === 0) return report;
    requirePrefixes(home, saved);
    return {
      ...report,
      checked: [...report.checked, `it extends the file's ${counted(saved.length, "other checkpoint")} too`],
    };
  } catch (error) {
    return failedReport(error, report?.checkpoint);
  }
}

function requirePrefixes(home: Home, saved: readonly Checkpoint[]): void {
  const { log, chain } = openEvidence(home);
  for (const { note, size, root } of saved) {
    openCheckpoint(native, note, chain, `the earlier checkpoint of ${size} entries`);
    if (sameBytes(log.rootAt(size), root)) continue;
    throw new LedgerError(
      "tampered",
      `the log's first ${size} entries are not those of an earlier checkpoint. History was rewritten.`,
    );
  }
}
