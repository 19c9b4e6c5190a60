import { existsSync } from "node:fs";
import { type Command, InvalidArgumentError, Option } from "commander";
import { exitLike } from "../../adapters/runtimes/child/signals.js";
import { choose } from "../../adapters/runtimes/choice.js";
import { type RunPlan, runUnderEvidence } from "../../adapters/runtimes/run.js";
import { findProgram } from "../../infra/broker/program.js";
import { loadConfig } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { findBubblewrap } from "../../ingest/edge/sandbox/refusals.js";
import { firstCaptureNotice } from "../../ledger/vault/writer.js";
import { LedgerError } from "../../proto/errors.js";
import { parseAgent } from "../../proto/ids.js";
import { parseDurationMillis } from "../../proto/time.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { summarize, summaryLines } from "../output/run-summary.js";
import { printError, safeJson, say } from "../output/terminal.js";
import { ensureUp, keepRecord } from "../services/control.js";

export interface RunOptions {
  agent?: string;
  adapter?: string;
  upstream?: string;
  gateway: boolean;
  sandbox?: boolean;
  ttl: number;
}

export function registerRun(adapters: Command): void {
  const run = adapters
    .command("run")
    .description("run an agent with its adapter, and record it")
    .option("--adapter <adapter>", "the adapter to use (default: the one chosen for the agent, else generic-cli)");
  withRunOptions(run).action(handler(runAgent));
}

export function withRunOptions(command: Command): Command {
  return command
    .argument("[command...]", "the program and its arguments, after --")
    .option("--agent <agent>", 'whose run it is (default: the project\'s hook agent, else "default")', parseAgent)
    .option("--upstream <url>", "the vendor's address for this run (default: this shell's, else the usual one)")
    .addOption(
      new Option("--no-gateway", "leave the agent's model calls, keys and base URLs alone").conflicts("upstream"),
    )
    .option("--sandbox", "confine its files and network to what the policy allows (Linux, with bubblewrap)")
    .addOption(
      new Option("--ttl <duration>", "how long the run's lease stays valid if this command is killed")
        .argParser(parseTtl)
        .default(300_000, "5m"),
    )
    .showHelpAfterError('Put "--" before the program, so that its options are not read as ours.');
}

export async function runAgent({ home, json, options, args }: Invocation<RunOptions>): Promise<number> {
  // The sandbox's code loads while the ledger is asked for its addresses.
  if (options.sandbox) void import("../../adapters/runtimes/confinement.js");
  const choice = await choose(home, options);
  const [program, ...rest] = args.length > 0 ? args : choice.adapter.command;
  if (program === undefined) throw usage('there is no program to run. Name one after "--", as in: -- python bot.py');
  if (!findProgram(program, process.env)) return refuseProgram(program);
  if (options.sandbox) findBubblewrap(process);
  const config = loadConfig(home);
  const urls = await gatewayUrls(home);
  const notice = firstCaptureNotice(home, config.vault);
  if (notice) say(notice);

  const result = await runUnderEvidence({
    ...choice,
    routes: options.gateway ? choice.routes : [],
    say,
    home,
    config,
    urls,
    isSandboxed: options.sandbox === true,
    command: [program, ...rest],
    upstream: options.upstream,
    ttlMillis: options.ttl,
    log: (event) => keepRecord(home, event),
  });
  const summary = await summarize(home, choice.agent, result);
  await written(process.stdout, "");
  await written(process.stderr, `${(json ? [safeJson(summary)] : summaryLines(summary)).join("\n")}\n`);
  // A call to a ledger that has hung must not keep us: what it carried is in the spool.
  return exitLike(result.exit ?? { code: 126 });
}

/** Starts the services if they are down, and gives the addresses that a runtime needs. */
export async function gatewayUrls(home: Home): Promise<RunPlan["urls"]> {
  const { gateway, bridge, nats } = (await ensureUp(home)).urls;
  if (gateway && bridge) return { gateway, bridge, nats };
  throw new LedgerError(
    "ledger_unavailable",
    'the ledger runs here without ingest. Run "ledger down", then "ledger up".',
  );
}

/** With a shell's exit codes. */
function refuseProgram(program: string): number {
  const exists = program.includes("/") && existsSync(program);
  const problem = exists ? "is not executable. Check its permissions" : "was not found. Check its name and PATH";
  printError(new LedgerError("command_not_found", `${JSON.stringify(program)} ${problem}.`), false);
  return exists ? 126 : 127;
}

function parseTtl(text: string): number {
  const millis = parseDurationMillis(text);
  if (millis >= 1000) return millis;
  throw new InvalidArgumentError("Give at least 1s.");
}

function written(stream: NodeJS.WriteStream, text: string): Promise<unknown> {
  return new Promise((resolve) => stream.write(text, resolve));
}
