import { type Command, InvalidArgumentError } from "commander";
import { type Adapter, routes as allRoutes, type Route } from "../../adapters/runtimes/declaration.js";
import { adapterNamed, loadRegistry } from "../../adapters/runtimes/registry.js";
import { declarationDigest, type Selection, selectionEvent } from "../../adapters/runtimes/selection.js";
import { ensureKeyring } from "../../ledger/keys/keyring.js";
import { parseAgent } from "../../proto/ids.js";
import { commaList, handler, type Invocation, usage } from "../invocation.js";
import { plain } from "../output/terminal.js";
import { logRecord } from "../services/control.js";

interface Options {
  agent: string;
  adapter: string;
  route?: string[];
  model?: string;
  mode: Selection["mode"];
}

export function registerConfigure(adapters: Command): void {
  adapters
    .command("configure")
    .description("choose an agent's adapter")
    .requiredOption("--agent <agent>", "the agent that will use it", parseAgent)
    .requiredOption("--adapter <adapter>", 'one of "ledger adapters list"')
    .option("--route <routes>", `any of ${allRoutes.join(", ")} (default: all that the adapter has)`, commaList)
    .option("--model <model>", "offered to the runtime as its default", parseModel)
    .option("--mode <mode>", "SUPERVISE: observed, with nothing enforced", parseMode, "supervise")
    .action(handler(configure));
}

async function configure({ home, options, print }: Invocation<Options>): Promise<void> {
  const { agent, model = null, mode } = options;
  const adapter = adapterNamed(await loadRegistry(home), options.adapter);
  const routes = routesOf(adapter, options.route);
  const selection = { agent, adapter: adapter.id, declarationDigest: declarationDigest(adapter), routes, model, mode };
  const logIndex = await logRecord(home, selectionEvent(selection, ensureKeyring(home).auditor));
  const choice = [adapter.id, ...routes, model].filter(Boolean).join(", ");
  print({ ...selection, logIndex }, () => [
    `${agent} now uses ${plain(choice)}: observed, with nothing enforced. Signed and logged as entry ${logIndex}.`,
    `Run it with: ledger adapters run --agent ${agent} -- COMMAND`,
  ]);
}

function routesOf({ id, routes }: Adapter, given: readonly string[] = []): Route[] {
  const wanted = given.map((route) => `/${route.replace(/^\/|\/$/g, "")}`);
  const strange = wanted.find((route) => !routes.some((known) => known === route));
  if (strange) throw usage(`${id} has no route ${JSON.stringify(strange)}. It has: ${routes.join(", ") || "none"}.`);
  return routes.filter((route) => wanted.length === 0 || wanted.includes(route));
}

function parseModel(text: string): string {
  if (/^[^\p{C}]{1,200}$/u.test(text)) return text;
  throw new InvalidArgumentError("Give a model's name of up to 200 characters.");
}

function parseMode(text: string): Selection["mode"] {
  if (text.toLowerCase() === "supervise") return "supervise";
  throw new InvalidArgumentError('The only mode is SUPERVISE. To enforce, use "ledger hooks install --mode control".');
}
