import type { Home } from "../../infra/home.js";
import { readText } from "../../infra/user-files.js";
import { checkpointsIn } from "../../ledger/proofs/saved-checkpoints.js";
import { verifyAll } from "../../ledger/verify/all.js";
import { failedReport, type Report } from "../../ledger/verify/report.js";
import { usage } from "../invocation.js";

/** Judges the whole log against every checkpoint in a file. The largest alone could be from after a rewrite. */
export async function verifySince(home: Home, path: string): Promise<Report> {
  const text = await readText(path, 256 * 1024 * 1024);
  try {
    const notes = checkpointsIn(text).map(({ note }) => note);
    if (notes.length === 0)
      throw usage(`${path} holds no checkpoint. Give a copy of log/checkpoint, a proof or a receipt.`);
    return await verifyAll(home, notes);
  } catch (error) {
    return failedReport(error, undefined);
  }
}
