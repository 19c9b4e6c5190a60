import { parentPort } from "node:worker_threads";
import { refused } from "../../proto/receipt.js";
import { type AuditJob, auditTiles } from "./audit.js";

parentPort?.on("message", (job: AuditJob) => {
  try {
    parentPort?.postMessage(auditTiles(job));
  } catch (error) {
    parentPort?.postMessage(refused(error));
  }
});
