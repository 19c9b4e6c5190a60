import type { Command } from "commander";
import type { Adapter } from "../../adapters/runtimes/declaration.js";
import { probeRuntime } from "../../adapters/runtimes/probe.js";
import { createPluginFolder, loadRegistry } from "../../adapters/runtimes/registry.js";
import { createHome, type Home } from "../../infra/home.js";
import { handler, type Invocation } from "../invocation.js";
import { tableLines } from "../output/rows.js";
import { plain, say } from "../output/terminal.js";
import { registerCapabilities } from "./adapters-capabilities.js";
import { registerConfigure } from "./adapters-configure.js";
import { registerEnv } from "./adapters-env.js";
import { registerRun } from "./adapters-run.js";

export function register(program: Command): void {
  const adapters = program.command("adapters").description("record other kinds of agent, and see what each covers");
  adapters.command("init").description("create a folder for adapters of your own, with a sample").action(handler(init));
  adapters.command("list").description("list the adapters, and what each can record").action(handler(list));
  adapters
    .command("detect")
    .description("look for the program or library that each adapter needs")
    .action(handler(detect));
  registerConfigure(adapters);
  registerRun(adapters);
  registerEnv(adapters);
  registerCapabilities(adapters);
}

function init({ home, print }: Invocation<unknown>): void {
  createHome(home);
  const sample = createPluginFolder(home);
  print({ sample }, () => [
    'The built-in adapters are ready. "ledger adapters detect" shows whose runtimes are installed.',
    `To add your own, copy ${plain(sample)}.`,
  ]);
}

async function list({ home, print }: Invocation<unknown>): Promise<void> {
  const adapters = await readableAdapters(home);
  const rows = adapters.map(({ id, version, title, routes, hook, source, testedWith }) => [
    id,
    version,
    title,
    routes.join(" "),
    hook ?? "",
    source === "plugin" ? "(a plugin)" : (testedWith ?? "(never run)"),
  ]);
  print(adapters, () =>
    tableLines({ columns: ["adapter", "version", "runtime", "routes", "hook", "run against"], rows }),
  );
}

async function detect({ home, print }: Invocation<unknown>): Promise<void> {
  const place = { cwd: process.cwd(), env: process.env };
  const adapters = await readableAdapters(home);
  const found = await Promise.all(
    adapters.map(async ({ id, probes }) => ({ id, ...(await probeRuntime(probes, place)) })),
  );
  const rows = found.map(({ id, status, runtime, version }) => [id, status, runtime ?? "", version ?? ""]);
  print(found, () => tableLines({ columns: ["adapter", "status", "runtime", "version"], rows }));
}

async function readableAdapters(home: Home): Promise<readonly Adapter[]> {
  const { adapters, problems } = await loadRegistry(home);
  for (const { code, message } of problems) say(`A plugin is left out. ${code}: ${message}`);
  return adapters;
}
