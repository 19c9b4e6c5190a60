import { existsSync, statfsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import * as z from "zod/mini";
import { startProblem } from "../../adapters/hooks/start-ledger.js";
import { loadCheckedConfig } from "../../adapters/vendors/config.js";
import { withoutLogin } from "../../infra/broker/connection.js";
import { brokerVersion, findBroker } from "../../infra/broker/program.js";
import { loadConfig } from "../../infra/config.js";
import { listIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { choosePorts } from "../../infra/ports.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { describeSealedPolicy } from "../../ingest/edge/gate/older-default.js";
import { hooksFolder } from "../../ingest/edge/hooks/files.js";
import { Connection } from "../../ingest/edge/remote/connection.js";
import { refuseCopy } from "../../ledger/cluster/copy.js";
import { openEvidence } from "../../ledger/evidence.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { readMembership } from "../../ledger/team/membership.js";
import { indexWarning } from "../../ledger/verify/action.js";
import { messageOf } from "../../proto/errors.js";
import { handler, type Invocation } from "../invocation.js";
import { counted, paint, plain } from "../output/terminal.js";
import { statusOf, teamListenerOf } from "../services/control.js";
import { driftLine, policyDrift } from "./policy-drift.js";

/** Each check says what it found, or throws what is wrong with its remedy. */
const checks: Record<string, (home: Home) => string | Promise<string>> = {
  node() {
    if (process.versions.node.localeCompare("20.19", "en", { numeric: true }) < 0)
      throw new Error(`${process.version} is too old. Use Node 20.19 or later.`);
    return process.version;
  },
  nats(home) {
    if (existsSync(home.link)) return "a home with no log needs none";
    const { url } = loadConfig(home).nats;
    if (url) return `an existing server, ${withoutLogin(url)}`;
    const program = findBroker(process.env);
    return program ? `${program}, version ${brokerVersion(program)}` : 'not installed; "ledger up" will fetch it';
  },
  async duckdb() {
    return (await import("@duckdb/node-api")).version();
  },
  home(home) {
    loadCheckedConfig(home);
    if (!existsSync(home.root)) return `${home.root} will be created on first use`;
    if (statSync(home.root).mode & 0o077) throw new Error(`other users can open ${home.root}. Run "chmod 700" on it.`);
    const { bavail, bsize } = statfsSync(home.root);
    const free = Math.floor((bavail * bsize) / 2 ** 20);
    if (free < 512)
      throw new Error(`its disk has only ${free} MiB free. Make room: the ledger stops when a write fails.`);
    return `${home.root}, with ${free} MiB free`;
  },
  async log(home) {
    const membership = readMembership(home);
    if (membership) {
      const { server } = await statusOf(home, 5000);
      if (server?.problem) throw new Error(server.problem.message);
      const connection = new Connection(membership);
      await connection.ask("/news?after=-1&wait=0", z.unknown()).finally(() => connection.reset());
      return `kept by ${membership.url}, which takes this home's credential`;
    }
    if (!existsSync(home.keys) && listIfPresent(home.log).length === 0) return "none yet";
    refuseCopy(home);
    loadKeyring(home);
    const { checkpoint, manifest } = openEvidence(home);
    if (!manifest && checkpoint.size > 0) throw new Error(indexWarning);
    return `${counted(checkpoint.size, "entry", "entries")}; the newest match their checkpoint, and "ledger verify --all" checks the rest`;
  },
  async services(home) {
    const { running, processes } = await statusOf(home, 5000);
    const { problem } = (await teamListenerOf(home)) ?? {};
    if (problem) throw new Error(problem);
    const failing = processes.find(({ pid, problem }) => pid === null || problem);
    if (failing)
      throw new Error(`${failing.name} is not running (${failing.problem ?? "restarting"}). See ${home.servicesLog}.`);
    if (running) return processes.map(({ name }) => name).join(", ");
    if (existsSync(home.link)) return "the edge is down";
    const { host, ports, nats } = loadConfig(home);
    await choosePorts(host, ports, nats.url ? ["bridge", "gateway"] : ["bridge", "gateway", "nats"]);
    return "down, and their ports are free";
  },
  policy: describeSealedPolicy,
  hooks(home) {
    const ids = listIfPresent(hooksFolder(home));
    const problem = ids.map((id) => startProblem(home, id)).find(Boolean);
    if (problem) throw new Error(`${problem}. Run "ledger hooks install" again for each hook.`);
    return `${counted(ids.length, "hook")} installed; "ledger hooks health" checks those of a project`;
  },
  async "policy file"(home) {
    const drift = await policyDrift(home);
    if (drift) throw new Error(driftLine(drift));
    return "no unsealed edit";
  },
  spool(home) {
    const folders = [home.spool, new Spool(home.spool).outgoing.folder].map((spool) => join(spool, "set-aside"));
    const folder = folders.find((one) => listIfPresent(one).length > 0) ?? "";
    const setAside = folder ? listIfPresent(folder).length : 0;
    if (setAside > 0)
      throw new Error(
        `${counted(setAside, "item")} could not be logged. The log's spool_gap records and rejections say why; then empty ${folder}.`,
      );
    return `${counted(new Spool(home.spool).waitingEvents(), "event")} waiting`;
  },
};

export function register(program: Command): void {
  program
    .command("doctor")
    .description("look for faults on this machine, and say how to fix each")
    .action(handler(doctor));
}

async function doctor({ home, print }: Invocation<unknown>): Promise<number> {
  const results: { name: string; ok: boolean; detail: string }[] = [];
  for (const [name, check] of Object.entries(checks)) {
    try {
      results.push({ name, ok: true, detail: await check(home) });
    } catch (error) {
      results.push({ name, ok: false, detail: messageOf(error) });
    }
  }
  const ok = results.every((result) => result.ok);
  print({ ok, checks: results }, () =>
    results.map(
      ({ name, ok, detail }) =>
        `${ok ? paint("green", "ok  ") : paint("red", "FAIL")}  ${name.padEnd(11)}  ${plain(detail)}`,
    ),
  );
  return ok ? 0 : 1;
}
