// Composes the server's alerts and notifications. They run beside the tables, so they never delay a receipt.
import { hash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { NatsConnection } from "@nats-io/transport-node";
import { BackgroundJob } from "../../infra/background-job.js";
import type { Config } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { report, warnOnce } from "../../infra/report.js";
import { watchFolder } from "../../infra/watch-folder.js";
import type { Intake } from "../../ingest/server/intake.js";
import type { ReportedCalls } from "../../ingest/server/reported-calls.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { policyFold } from "../../ledger/state/policy.js";
import { storedState } from "../../ledger/state/stored.js";
import { witnessFold } from "../../ledger/witness/records.js";
import { FleetWatch, type PolicyRules } from "../../projectors/alerts/fleet-watch.js";
import { destinationRecord } from "../../projectors/alerts/notify/destinations.js";
import { Notifier } from "../../projectors/alerts/notify/notifier.js";
import type { Follower, StartFollower } from "../../projectors/service.js";
import type { Attestation, Entry } from "../../proto/entry.js";
import { type Event, encodeEvent } from "../../proto/event.js";
import { isLogged } from "../../proto/receipt.js";

/** Entries that come within this time are read together. */
const restMillis = 200;

export function followAlerts(
  home: Home,
  config: Config,
  bridgeUrl: string,
  ...[feed, { inward, outward }]: Parameters<StartFollower>
): Follower {
  const secret = loadKeyring(home).derive("alert ids v1");
  const notifier = new Notifier(home, outward, bridgeUrl);
  const stopping = new AbortController();
  let intake: Promise<Intake> | undefined;
  let unwatchWitnesses: (() => void) | undefined;
  let witnessesChanged = true;

  const watch = new FleetWatch({
    home,
    feed,
    salt: secret.toString("hex"),
    policyRules: () => policyRules(home, secret),
    async log(from, event) {
      intake ??= intakeOver(home, config, inward);
      await logOnce(await intake, from, event);
    },
    onRecord(type) {
      if (type === destinationRecord) notifier.reload();
      if (witnessFold.types.includes(type)) watchWitnesses();
    },
  });
  const job = new BackgroundJob(
    async () => {
      job.wake((await watch.catchUp(stopping.signal)) - Date.now());
      if (!witnessesChanged) return;
      witnessesChanged = false;
      await watch.checkWitnesses().catch((error: unknown) => {
        witnessesChanged = true;
        throw error;
      });
    },
    { restMillis, retryMillis: 250, onError: warnOnce("the server's alerts are behind") },
  );

  /** Every commit writes to this folder too, so a ledger with no witness does not watch it. */
  function watchWitnesses(): void {
    const onChange = (name = "witnesses.json"): void => {
      if (name !== "witnesses.json") return;
      witnessesChanged = true;
      job.wake();
    };
    unwatchWitnesses ??= watchFolder(home.keys, onChange);
    onChange();
  }

  if (storedState(home).read(witnessFold).size > 0) watchWitnesses();
  notifier.reload();
  return {
    onLogGrown: () => job.wake(),
    onPublished: () => notifier.wake(),
    async stop() {
      stopping.abort();
      notifier.stop();
      unwatchWitnesses?.();
      // The writer has stopped by now, so an alert in hand may get no receipt. It is raised again at the next start.
      await Promise.race([job.stop().then(() => watch.save()), sleep(500)]).catch(() => {});
    },
  };
}

async function intakeOver(home: Home, config: Config, connection: NatsConnection): Promise<Intake> {
  const { createServer } = await import("../../ingest/server/context.js");
  return createServer(home, config, loadKeyring(home), connection).intake;
}

/** The source digest is made from the event's id, so the writer drops the same alert from another node as a repeat. */
async function logOnce(intake: Intake, from: Attestation, event: Event): Promise<void> {
  const sourceDigest = Buffer.concat([Buffer.of(2), hash("sha256", event.id, "buffer")]);
  const [result] = (await intake.submit(from, [{ bytes: encodeEvent(event), sourceDigest }])).results;
  if (!result || isLogged(result)) return;
  if (result.status >= 500 || result.status === 429) throw new Error(result.message);
  report("warn", "an alert was refused", { code: result.code, cause: result.message });
}

/** Most ledgers never need the rule engine here, so it is loaded when it is first wanted. */
async function policyRules(home: Home, key: Uint8Array): Promise<PolicyRules> {
  const sealed = storedState(home).read(policyFold);
  const policy = sealed && (await import("../../ingest/edge/gate/policy-file.js")).policyOf(sealed);
  let reported: ReportedCalls | undefined;
  return {
    tuning: policy?.alerts ?? {},
    judgesRequests: policy?.rules.some(({ alert, freeze }) => alert ?? freeze) ?? false,
    async judge(entry, folding) {
      if (!isUnjudged(entry)) return { notes: [], freezes: [] };
      reported ??= new (await import("../../ingest/server/reported-calls.js")).ReportedCalls(home, key, policy);
      return reported.see(entry, folding);
    },
    save: () => reported?.save(),
  };
}

/** Whether the policy's rules must see this call here. Hooks judge their own calls, and imports and model calls need no judging. */
function isUnjudged(entry: Entry): boolean {
  const { channel, event } = entry;
  const isStep = !["llm", "session", "eval"].includes(event.kind) && channel !== "wrapper";
  return isStep && channel !== "hook" && channel !== "import" && ["requested", "denied"].includes(event.phase);
}
