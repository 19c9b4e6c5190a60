import { createHmac } from "node:crypto";
import { parentPort, workerData } from "node:worker_threads";
import { collectGarbage } from "../../../infra/garbage.js";
import { locateHome } from "../../../infra/home.js";
import { report } from "../../../infra/report.js";
import { readScratch } from "../../../infra/scratch-file.js";
import { keyedDigest, keyedDigestOfSteps } from "../../../ledger/digests.js";
import { identityOf } from "../../../ledger/identity.js";
import { openVault, type StoreOptions } from "../../../ledger/vault/writer.js";
import { messageOf } from "../../../proto/errors.js";
import { AmazonEventStream } from "./amazon-event-stream.js";
import { type Captured, type CaptureSetup, type Job, lostContent, smallBodyBytes } from "./capture.js";
import { decoded } from "./encoding.js";

const { root, settings }: CaptureSetup = workerData;
const home = locateHome(root);
const identity = identityOf(home);
const vault = openVault(home, settings);

/** The strings in which the vendors' streams give their text and their tools' arguments, a token at a time. */
const deltas =
  /(?<="(?:content|text|delta|partial_json|arguments|thinking|reasoning|reasoning_content)": ?")(?:[^"\\]|\\.){1,8192}/g;

/** Storing a megabyte leaves about ten of garbage, which lives too long for a minor collection. */
const bytesBetweenCollections = 4 * 1024 * 1024;
let uncollectedBytes = 0;

parentPort?.on("message", async (jobs: Job[]) => {
  // Decoding comes first, so that the small bodies are stored in one go, with their packs open.
  const wholes = await Promise.all(jobs.map(wholeIfSmall));
  const results = await Promise.all(jobs.map((job, place) => capture(job, wholes[place])));
  await vault?.sync().catch(complain);
  parentPort?.postMessage(results);
});

async function capture(job: Job, whole: Uint8Array | undefined): Promise<Captured> {
  const { role, secrets, truncated, isStream } = job;
  const options: StoreOptions = {
    secrets,
    truncated,
    share: role === "request",
    pieces: isStream ? deltas : undefined,
  };
  try {
    if (vault && whole) return { content: vault.store(job, role, whole, options) };
    if (vault) return { content: await vault.storeLarge(job, role, () => plainSteps(job), options) };
    // With capture off, a keyed digest ties the body to the log. With it on there is none, as it would outlast an erasure.
    if (truncated) return {};
    return { digest: whole ? keyedDigest(keyOf(job), whole) : await keyedDigestOfSteps(keyOf(job), plainSteps(job)) };
  } catch (error) {
    complain(error);
    return { content: lostContent(job, settings) };
  }
}

function keyOf({ agent, actionId, role }: Job): Buffer {
  return createHmac("sha256", identity.digestKey(agent)).update(`body-key v1\0${actionId}\0${role}`).digest();
}

async function wholeIfSmall(job: Job): Promise<Uint8Array | undefined> {
  const { place, encoding, isAmazonStream, size = 0 } = job;
  if (size > smallBodyBytes) return undefined;
  if (place instanceof Uint8Array && !encoding && !isAmazonStream) return place;
  const steps: Buffer[] = [];
  for await (const step of plainSteps(job)) steps.push(step);
  return Buffer.concat(steps);
}

async function* plainSteps({ place, encoding, isAmazonStream }: Job): AsyncGenerator<Buffer> {
  const sent =
    place instanceof Uint8Array ? [Buffer.from(place.buffer, place.byteOffset, place.length)] : readScratch(place);
  const frames = isAmazonStream ? new AmazonEventStream() : undefined;
  for await (const step of decoded(sent, encoding)) {
    yield frames?.write(step) ?? step;
    uncollectedBytes += step.length;
    if (uncollectedBytes < bytesBetweenCollections) continue;
    uncollectedBytes = 0;
    collectGarbage("major");
  }
}

function complain(error: unknown): void {
  report("error", "content was not captured", { cause: messageOf(error) });
}
