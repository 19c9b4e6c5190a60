import { existsSync, statfsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "commander";
import { withoutLogin } from "../../infra/broker/connection.js";
import { brokerVersion, findBroker } from "../../infra/broker/program.js";
import { loadConfig } from "../../infra/config.js";
import { listIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { choosePorts } from "../../infra/ports.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { describeSealedPolicy } from "../../ingest/edge/gate/older-default.js";
import { askHookState, readLink } from "../../ingest/linked/link.js";
import { refuseCopy } from "../../ledger/cluster/copy.js";
import { openEvidence } from "../../ledger/evidence.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { indexWarning } from "../../ledger/verify/action.js";
import { messageOf } from "../../proto/errors.js";
import { handler, type Invocation } from "../invocation.js";
import { counted, paint, plain } from "../output/terminal.js";
import { statusOf } from "../services/control.js";

/** Each check says what it found, or throws what is wrong with its remedy. */
const checks: Record<string, (home: Home) => string | Promise<string>> = {
  node() {
    if (process.versions.node.localeCompare("20.19", "en", { numeric: true }) < 0)
      throw new Error(`${process.version} is too old. Use Node 20.19 or later.`);
    return process.version;
  },
  nats(home) {
    if (existsSync(home.link)) return "a linked home needs none";
    const { url } = loadConfig(home).nats;
    if (url) return `an existing server, ${withoutLogin(url)}`;
    const program = findBroker(process.env);
    return program ? `${program}, version ${brokerVersion(program)}` : 'not installed; "ledger up" will fetch it';
  },
  async duckdb() {
    return (await import("@duckdb/node-api")).version();
  },
  home(home) {
    loadConfig(home);
    if (!existsSync(home.root)) return `${home.root} will be created on first use`;
    if (statSync(home.root).mode & 0o077) throw new Error(`other users can open ${home.root}. Run "chmod 700" on it.`);
    const { bavail, bsize } = statfsSync(home.root);
    const free = Math.floor((bavail * bsize) / 2 ** 20);
    if (free < 512)
      throw new Error(`its disk has only ${free} MiB free. Make room: the ledger stops when a write fails.`);
    return `${home.root}, with ${free} MiB free`;
  },
  async log(home) {
    const link = readLink(home);
    if (link)
      return askHookState(link).then(() => `kept by ${link.url}, which takes this home's lease for ${link.agent}`);
    if (!existsSync(home.keys) && listIfPresent(home.log).length === 0) return "none yet";
    refuseCopy(home);
    loadKeyring(home);
    const { checkpoint, manifest } = openEvidence(home);
    if (!manifest && checkpoint.size > 0) throw new Error(indexWarning);
    return `${counted(checkpoint.size, "entry", "entries")}; the newest match their checkpoint, and "ledger verify --all" checks the rest`;
  },
  async services(home) {
    const { running, processes } = await statusOf(home);
    const failing = processes.find(({ pid, problem }) => pid === null || problem);
    if (failing)
      throw new Error(`${failing.name} is not running (${failing.problem ?? "restarting"}). See ${home.servicesLog}.`);
    if (running) return processes.map(({ name }) => name).join(", ");
    if (existsSync(home.link)) return "the relay is down";
    const { host, ports, nats } = loadConfig(home);
    await choosePorts(host, ports, nats.url ? ["bridge", "gateway"] : ["bridge", "gateway", "nats"]);
    return "down, and their ports are free";
  },
  policy: describeSealedPolicy,
  spool(home) {
    const folder = join(home.spool, "set-aside");
    const setAside = listIfPresent(folder).length;
    if (setAside > 0)
      throw new Error(
        `${counted(setAside, "item")} could not be logged. The log's spool_gap records say why; then empty ${folder}.`,
      );
    return `${counted(new Spool(home.spool).waitingEvents(), "event")} waiting`;
  },
};

export function register(program: Command): void {
  program
    .command("doctor")
    .description("check this machine and the home, and name the remedy for each fault")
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
        `${ok ? paint("green", "ok  ") : paint("red", "FAIL")}  ${name.padEnd(8)}  ${plain(detail)}`,
    ),
  );
  return ok ? 0 : 1;
}
