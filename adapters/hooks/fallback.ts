// The handler's slow path, for when the ledger is down or slow, or it has no sender. It is bundled into one file and
// copied into the home, so it needs nothing from the package. Its one line of output is "reply:" and the reply.
import { readFileSync } from "node:fs";
import { basename, dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { locateHome } from "../../infra/home.js";
import { callSocket, isDown } from "../../infra/socket.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { type StoredAhead, storeAhead } from "../../ingest/edge/hooks/content.js";
import { digestReply, type Fault, faultReply } from "../../ingest/edge/hooks/denial.js";
import { hookFiles } from "../../ingest/edge/hooks/files.js";
import { agentOfGuest } from "../../ingest/edge/hooks/guests.js";
import { type Reading, readPayload } from "../../ingest/edge/hooks/hook-run.js";
import { sealTranscript, spoolHookRun } from "../../ingest/edge/hooks/spooled.js";
import { LedgerError } from "../../proto/errors.js";
import { readMetadata, readToken } from "./metadata.js";
import { hookProviders } from "./providers.js";
import { awaitLedger, startLedger } from "./start-ledger.js";

const [mode = "", delivery = "", senderStatus = "", httpStatus = "", startedIn = "", run = ""] = process.argv.slice(2);
const folder = dirname(fileURLToPath(import.meta.url));
const home = locateHome(dirname(dirname(folder)));
const files = hookFiles(home, basename(folder));
const payload = readFileSync(0);
const metadata = readMetadata(files.metadata);
if (!metadata) process.exit(1);

const { terms, origin } = metadata;
const keyOf = (agent: string): Buffer => Buffer.from(metadata.guestKeys?.[agent] ?? metadata.digestKey, "base64");
const readAs = (agent: string): Reading =>
  readPayload(payload, hookProviders[terms.provider], { origin, digestKey: keyOf(agent) }, delivery, run);
const own = readAs(terms.agent);
const agent = own.hookRun.guest ? agentOfGuest(terms, own.hookRun.guest) : terms.agent;
const digestKey = keyOf(agent);
const reading = agent === terms.agent ? own : readAs(agent);
const { hookRun, needsAnswer, client } = reading;
const outcome = mode.startsWith("control") && needsAnswer ? await askLedger() : undefined;
const reply = outcome?.fault ? client.reply(faultReply(outcome.fault)) : (outcome?.reply ?? "");

if (outcome?.reply === undefined && (hookRun.steps.length > 0 || hookRun.selfTest)) {
  const denial = outcome?.fault && { fault: outcome.fault, replyDigest: digestReply(digestKey, reply) };
  const keeps = terms.content !== "none";
  const stored = keeps ? await storeInVault().catch(() => undefined) : undefined;
  const transcript = keeps && reading.transcript ? sealTranscript(digestKey, hookRun, reading.transcript) : undefined;
  spoolHookRun(new Spool(home.spool), terms.agent, { leaseId: terms.leaseId, hookRun, denial, stored, transcript });
}
// The handler may have stopped waiting.
process.stdout.on("error", () => {}).write(`reply:${reply}\n`);
await startLedger(home, metadata.start);

/**
 * Gets the ledger's reply, or the fault to deny with. The fallback never allows a call by itself. It asks again only if
 * the sender's exit status does not already explain the failure.
 */
async function askLedger(): Promise<{ reply?: string; fault?: Fault }> {
  // After a reboot the call waits for the services. The handler gives this process 25 seconds in all.
  const isStarting = senderStatus === "7" || senderStatus === "127";
  if (isStarting && !(metadata && (await awaitLedger(home, metadata.start, 18_000)))) return { fault: "ledger_down" };
  if (senderStatus === "28") return { fault: "ledger_timeout" };
  if (senderStatus === "0") return { fault: faultOfStatus(Number(httpStatus)) };
  const headers = {
    authorization: `Bearer ${readToken(files.lease)}`,
    "content-type": "application/json",
    "ledger-delivery": delivery,
    "ledger-run": Buffer.from(run).toString("latin1"),
    "ledger-started-in": Buffer.from(startedIn).toString("latin1"),
  };
  try {
    const call = { body: payload, headers, timeoutMillis: 5000 };
    return { reply: (await callSocket(home.ingestSocket, `/hooks/${mode}`, call)).toString() };
  } catch (error) {
    return { fault: isDown(error) ? "ledger_down" : faultOfStatus(LedgerError.of(error).status) };
  }
}

async function storeInVault(): Promise<StoredAhead | undefined> {
  const { loadConfig } = await import("../../infra/config.js");
  const { openVault } = await import("../../ledger/vault/writer.js");
  const vault = openVault(home, loadConfig(home, {}).vault);
  return vault && storeAhead(vault, terms.content, reading);
}

function faultOfStatus(status: number): Fault {
  if (status === 401 || status === 403) return "lease_invalid";
  if (status === 413) return "payload_unreadable";
  return status === 503 ? "ledger_timeout" : "ledger_error";
}
