// One runner for every adapter: a lease, a binding at the gateway, the child, and the record of it all.
import { isatty } from "node:tty";
import { type Config, vendorSettings } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { Publisher } from "../../ingest/edge/delivery/publisher.js";
import { localTransport } from "../../ingest/edge/delivery/socket.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { bindLease } from "../../ingest/edge/gateway/binding.js";
import type { VendorName } from "../../ingest/edge/gateway/vendor.js";
import type { SandboxedRun } from "../../ingest/edge/sandbox/run-state.js";
import type { Sandbox, SandboxReport } from "../../ingest/edge/sandbox/sandbox.js";
import { sessionPseudonym } from "../../ledger/digests.js";
import { identityOf } from "../../ledger/identity.js";
import { leaseIdOf } from "../../ledger/state/tokens.js";
import { openVault } from "../../ledger/vault/writer.js";
import { hasCode, messageOf } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { idPattern, newId } from "../../proto/ids.js";
import type { Confine, Exit, Launch } from "./child/child.js";
import { relaySignals } from "./child/signals.js";
import { runChild } from "./child/start.js";
import type { Choice } from "./choice.js";
import { childEnvironment, secretsIn } from "./environment.js";
import { Recording } from "./recording.js";
import { type RunRouting, routingOf } from "./routing.js";
import { keepLease, routedLease } from "./run-lease.js";

export interface RunPlan extends Choice {
  readonly home: Home;
  readonly config: Config;
  readonly urls: { readonly gateway: string; readonly bridge: string; readonly nats?: string | null };
  readonly isSandboxed: boolean;
  readonly command: Launch["command"];
  /** The vendor's address for this run, on every route. */
  readonly upstream: string | undefined;
  readonly ttlMillis: number;
  /** Tells the user something before the run. */
  say(notice: string): void;
  /** Logs a record, or throws. */
  log(event: Event): Promise<unknown>;
}

export interface RunResult {
  readonly actionId: string;
  readonly sessionId: string;
  /** Nothing if the program could not be started. */
  readonly exit: Exit | undefined;
  /** Every event of the run has its receipt. */
  readonly settled: boolean;
  readonly problems: readonly string[];
  readonly sandbox: SandboxReport | undefined;
}

const settleMillis = 5000;

export async function runUnderEvidence(plan: RunPlan): Promise<RunResult> {
  const { home, config, agent, adapter, command, ttlMillis } = plan;
  const shell = process.env;
  const identity = identityOf(home);
  const actionId = newId("run");
  const sessionId = sessionPseudonym(identity.origin, actionId);
  const gatewayPort = Number(new URL(plan.urls.gateway).port);
  const routing = routingOf({ ...plan, shell, folder: process.cwd(), gatewayPort });
  const blindSpot =
    routing.unroutable && `Its model calls do not go through the gateway, because ${routing.unroutable}.`;
  const notice = blindSpot ?? routing.notice;
  if (notice) plan.say(notice);
  const routes = Object.keys(routing.upstreams).map((name) => `/${name}`);
  const { token, lease, event } = routedLease({ agent, routes }, ttlMillis);
  // A sandbox is planned while the ledger logs the lease.
  const planning = plan.isSandboxed ? sandboxFor(plan, { agent, actionId, sessionId }) : undefined;
  planning?.catch(() => {});
  await plan.log(event);
  const endLease = keepLease(home, lease.id, ttlMillis);
  const [routed, planned] = await Promise.allSettled([route(plan, routing, token, { actionId, sessionId }), planning]);
  const giveUp = async (error: unknown): Promise<never> => {
    await Promise.all([endLease(settleMillis), routed.status === "fulfilled" && routed.value.bound.release()]);
    throw error;
  };
  if (routed.status === "rejected") return giveUp(routed.reason);
  if (planned.status === "rejected") return giveUp(planned.reason);
  const { bound, launch } = routed.value;
  const { sandbox, warnings = [] } = planned.value ?? {};
  for (const warning of warnings) plan.say(warning);

  // The wrapper's events name no lease, so that revoking it mid-run cannot cost the record of the exit.
  const from = { agent, channel: "wrapper" } as const;
  const publisher = new Publisher({ from, transport: localTransport(home), spool: new Spool(home.spool) });
  const parentActionId = idPattern.exec(shell.LEDGER_PARENT_ACTION ?? "")?.[0];
  // No signal may end this process before the exit is on record. `runChild` passes them on.
  const stopHolding = relaySignals(() => {});
  const recording = new Recording({
    publisher,
    vault: openVault(home, config.vault),
    digestKey: identity.digestKey(agent),
    about: { actionId, sessionId, parentActionId, adapter: adapter.id },
    command,
    secrets: [token, ...routing.keys, ...secretsIn(shell)],
  });
  if (routes.length === 0) recording.unrouted(blindSpot ? "gateway_unusable" : "gateway_off");
  if (blindSpot) recording.problems.add(blindSpot);
  for (const warning of warnings) recording.problems.add(warning);
  const confine: Confine | undefined =
    sandbox && ((...what) => sandbox.start(...what, { log: recording, lease: token }));
  let refusal: unknown;
  const exit = await runChild({ ...launch, confine, onOutput: (name, bytes) => recording.output(name, bytes) }).catch(
    (error: unknown) => {
      if (hasCode(error, "sandbox_unavailable")) refusal = error;
      return void recording.problems.add(`${command[0]} could not be started: ${messageOf(error)}`);
    },
  );
  const report = await sandbox?.close();
  recording.end(exit);

  const deadline = Date.now() + settleMillis;
  const left = (): number => Math.max(0, deadline - Date.now());
  await recording.handedOver();
  const flushed = await Promise.all([publisher.flush(left()), bound.settle(left())]);
  publisher.spoolNow();
  const [revoked] = await Promise.all([endLease(left()), bound.release()]);
  stopHolding();
  if (refusal) throw refusal;
  const settled = revoked && !flushed.includes(false);
  return { actionId, sessionId, exit, settled, problems: [...recording.problems], sandbox: report };
}

/** A run without a sandbox loads none of its code. */
async function sandboxFor(plan: RunPlan, run: SandboxedRun): Promise<{ sandbox: Sandbox; warnings: string[] }> {
  const { planSandbox } = await import("./confinement.js");
  return planSandbox({ ...plan, run });
}

/** Hands the shell's keys and upstreams to the gateway, and makes the environment that has the lease instead. */
async function route(
  plan: RunPlan,
  routing: RunRouting,
  token: string,
  { actionId, sessionId }: { actionId: string; sessionId: string },
) {
  const { home, config, adapter } = plan;
  const reachable = (url: string): string => (plan.isSandboxed ? `http://127.0.0.1:${new URL(url).port}` : url);
  const urls = { gateway: reachable(plan.urls.gateway), bridge: reachable(plan.urls.bridge) };
  const shell = process.env;
  const bound = await bindLease(home, {
    leaseId: leaseIdOf(token),
    outerLeaseId: shell.LEDGER_LEASE ? leaseIdOf(shell.LEDGER_LEASE) : undefined,
    sessionId,
    parentActionId: actionId,
    adapter: adapter.id,
    upstreams: routing.upstreams,
  });
  // A model that the user points the ledger at may want no key, but clients insist on one.
  const isKeyed = (name: VendorName): boolean =>
    bound.keyed.includes(name) ||
    (!adapter.ownLogin && (plan.upstream ?? vendorSettings(config.gateway, name).upstream) !== undefined);
  const routed = routing.launch({ gateway: urls.gateway, lease: token, isKeyed, interactive: isatty(0) && isatty(1) });
  const variables = {
    ...routed.variables,
    LEDGER_HOME: home.root,
    LEDGER_URL: urls.bridge,
    LEDGER_LEASE: token,
    LEDGER_SESSION: sessionId,
    LEDGER_PARENT_ACTION: actionId,
  };
  return { bound, launch: { command: routed.command, env: childEnvironment(shell, variables, routing.keys) } };
}
