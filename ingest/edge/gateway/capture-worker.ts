import { createHmac } from "node:crypto";
import { parentPort, workerData } from "node:worker_threads";
import { locateHome } from "../../../infra/home.js";
import { report } from "../../../infra/report.js";
import { keyedDigest } from "../../../ledger/digests.js";
import { identityOf } from "../../../ledger/identity.js";
import { openVault, type VaultWriter } from "../../../ledger/vault/writer.js";
import { messageOf } from "../../../proto/errors.js";
import { type Captured, type CaptureSetup, type Job, lostContent } from "./capture.js";

const { root, settings }: CaptureSetup = workerData;
const home = locateHome(root);
const identity = identityOf(home);
const vault = openVault(home, settings);

/** The strings in which the vendors' streams give their text and their tools' arguments, a token at a time. */
const deltas =
  /(?<="(?:content|text|delta|partial_json|arguments|thinking|reasoning|reasoning_content)": ?")(?:[^"\\]|\\.){1,8192}/g;

parentPort?.on("message", async (jobs: Job[]) => {
  const results = jobs.map((job): Captured => (vault ? { content: stored(vault, job) } : { digest: digestOf(job) }));
  await vault?.sync().catch(complain);
  parentPort?.postMessage(results);
});

/** Binds a body to the log when capture is off. Beside the vault's digest, it would outlast an erasure. */
function digestOf({ agent, actionId, role, bytes, truncated }: Job): string | undefined {
  if (!bytes || truncated) return undefined;
  const agentKey = identity.digestKey(agent);
  return keyedDigest(createHmac("sha256", agentKey).update(`body-key v1\0${actionId}\0${role}`).digest(), bytes);
}

function stored(vault: VaultWriter, job: Job): Captured["content"] {
  const { role, bytes, secrets, truncated, isStream } = job;
  const options = { secrets, truncated, share: role === "request", pieces: isStream ? deltas : undefined };
  try {
    if (bytes) return vault.store(job, role, bytes, options);
  } catch (error) {
    complain(error);
  }
  return lostContent(job, settings);
}

function complain(error: unknown): void {
  report("error", "content was not captured", { cause: messageOf(error) });
}
