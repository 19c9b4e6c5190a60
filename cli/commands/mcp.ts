import { setTimeout as sleep } from "node:timers/promises";
import { type Command, InvalidArgumentError, Option } from "commander";
import { Recorder } from "../../adapters/agents/run-recorder.js";
import { checkDrill, type Drill, drillModes } from "../../adapters/mcp/drills.js";
import { startProxy } from "../../adapters/mcp/proxy.js";
import { exitLike, relayOwnSignals } from "../../adapters/runtimes/child/signals.js";
import { messageOf } from "../../proto/errors.js";
import { boundedName } from "../../proto/event.js";
import { parseAgent } from "../../proto/ids.js";
import { commaList, handler, type Invocation, usage } from "../invocation.js";
import { listOption } from "../list-option.js";
import { say } from "../output/terminal.js";
import { ensureUp } from "../services/control.js";

interface Options {
  content?: "none" | "details";
  agent: string;
  session?: string;
  server?: string;
  drill?: Drill["mode"][];
  drillText?: string;
  drillTools?: string[];
  canaryUrl?: string;
}

const startMillis = 5000;
/** A client that closes its server waits about two seconds before it kills it. */
const endMillis = 1000;

export function register(program: Command): void {
  program
    .command("mcp")
    .description("record the tool calls that an MCP server receives")
    .command("proxy")
    .description("run an MCP server, and record each of its tool calls")
    .argument("<command...>", "the server and its arguments, after --")
    .requiredOption("--agent <agent>", "whose calls they are", parseAgent)
    .option("--session <id>", "the session to record in (default: LEDGER_SESSION, else a new one)")
    .option("--server <name>", "the server's name in the log (default: the one that it gives)", boundedName)
    .addOption(
      new Option("--content <content>", "details keeps a summary of each call in the vault (default: none)").choices([
        "none",
        "details",
      ]),
    )
    .addOption(
      listOption(
        "--drill <modes>",
        `test your own agent with ${drillModes.join(", ")}; each injection is logged`,
        drillModes,
      ).argParser(modesOf),
    )
    .option("--drill-text <text>", "what description_poison adds to descriptions, and response_inject to results")
    .option("--canary-url <url>", "what ssrf_probe adds to results; the proxy never fetches it")
    .option("--drill-tools <names>", "drill only these tools", commaList)
    .action(handler(proxy, { worksInSandbox: true }));
}

async function proxy({ home, options, args: [command = "", ...args] }: Invocation<Options>): Promise<number> {
  const { agent: agentId, session, server: name } = options;
  const drills = drillsOf(options);
  if (command === "") throw usage("the server's command is empty. Give it after --.");
  // The client must get its server in good time, even if the ledger cannot start or has hung.
  const start = (): Promise<unknown> =>
    ensureUp(home).catch((error: unknown) => say(`Calls will wait in the spool: ${messageOf(error)}`));
  // A sandbox has no way to the home. There the proxy reports as the agent itself would, under the run's lease.
  const isSandboxed = process.env.LEDGER_SANDBOX === "1";
  if (!isSandboxed) await Promise.race([start(), sleep(startMillis)]);
  if (drills.length > 0) say(`Drill: this proxy alters the server's replies (${options.drill?.join(", ")}).`);

  const recording = { agentId, session, home: isSandboxed ? undefined : home.root };
  const recorder = new Recorder("mcp-proxy", recording, { observed: !isSandboxed });
  const { stdin: input, stdout: output, env } = process;
  // When the client goes away, the server must find that out for itself.
  output.removeAllListeners("error").on("error", () => {});
  const { ended, child } = startProxy({
    recorder,
    command,
    args,
    env,
    name,
    drills,
    keepsDetails: options.content === "details",
    input,
    output,
  });
  const stopRelaying = relayOwnSignals(child);
  const { code, signal } = await ended.catch((error: unknown) => {
    stopRelaying();
    throw error;
  });
  await Promise.all([
    new Promise((done) => output.write("", done)),
    Promise.race([recorder.flush(), sleep(endMillis)]),
  ]);
  return exitLike({ code: code ?? undefined, signal: signal ?? undefined });
}

function modesOf(text: string, earlier: Drill["mode"][] = []): Drill["mode"][] {
  const modes = commaList(text, earlier).map((name) => drillModes.find((mode) => mode === name));
  if (modes.length > 0 && modes.every((mode) => mode !== undefined)) return [...new Set(modes)];
  throw new InvalidArgumentError(`Use ${drillModes.join(", ")}.`);
}

function drillsOf({ drill: modes = [], drillText: text, canaryUrl: url, drillTools: tools }: Options): Drill[] {
  if (modes.some((mode) => mode !== "ssrf_probe") !== (text !== undefined))
    throw usage("--drill-text goes with --drill description_poison or response_inject. Give both, or neither.");
  if (modes.includes("ssrf_probe") !== (url !== undefined))
    throw usage("--canary-url goes with --drill ssrf_probe. Give both, or neither.");
  if (tools && modes.length === 0) throw usage("--drill-tools goes with --drill. Give a drill, or leave it out.");
  return modes.map((mode) =>
    checkDrill(mode === "ssrf_probe" ? { mode, url: url ?? "", tools } : { mode, text: text ?? "", tools }),
  );
}
