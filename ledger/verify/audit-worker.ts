import { parentPort } from "node:worker_threads";
import { refused } from "../../proto/receipt.js";
import { PostingList } from "../index/postings.js";
import { type AuditJob, auditTiles } from "./audit.js";

const postings = new PostingList();

// The next job comes only after this one's result.
parentPort?.on("message", async (job: AuditJob) => {
  parentPort?.postMessage(await auditTiles(job, postings).catch(refused));
});
