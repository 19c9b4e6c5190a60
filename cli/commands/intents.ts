import { once } from "node:events";
import type { Command } from "commander";
import { stripComments } from "jsonc-parser";
import type { Assembly } from "../../adapters/intents/open.js";
import type { IntentResult } from "../../adapters/intents/runtime/intent.js";
import { urlOf } from "../../infra/ports.js";
import { readText } from "../../infra/user-files.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { parseStrictJson } from "../../proto/json.js";
import { parseDurationMillis } from "../../proto/time.js";
import { commaList, handler, type Invocation, usage, wholeNumber } from "../invocation.js";
import { tableLines } from "../output/rows.js";
import { plain, safeJson, say } from "../output/terminal.js";
import { ensureUp } from "../services/control.js";

interface Options {
  config?: string;
}

interface RunOptions extends Options {
  agent: string;
  input?: string;
  inputFile?: string;
  key?: string;
  profile?: string;
  traits?: string[];
  timeout?: number;
  session?: string;
}

interface ServeOptions extends Options {
  host: string;
  port: number;
  mcp?: boolean;
  agent?: string;
}

export function register(program: Command): void {
  const intents = program
    .command("intents")
    .description("act on Slack, GitHub or GitLab for an agent, with a record")
    .option("--config <file>", "providers and grants (default: LEDGER_INTENTS, else intents.yaml in the home)");
  intents
    .command("run")
    .description("carry out one intent")
    .argument("<capability>", "such as work.create")
    .requiredOption("--agent <actor>", "who asks: an agent id, or an identity")
    .option("--input <json>", "the capability's input")
    .option("--input-file <file>", 'the same, from a file; "-" is standard input')
    .option("--key <key>", "an idempotency key: however often it is sent, it has one effect")
    .option("--profile <profile>", "such as chat")
    .option("--traits <traits>", "what the provider must support", commaList)
    .option("--timeout <duration>", "less than the provider's own", parseDurationMillis)
    .option("--session <id>", "the session that it belongs to")
    .action(handler(withRuntime(run)));
  intents
    .command("reconcile")
    .description("find out how unsettled intents ended, without repeating them")
    .option("--action <id>", "only this one")
    .action(handler(withRuntime(reconcile)));
  intents
    .command("serve")
    .description("take intents from agents over HTTP or MCP")
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .option("--port <port>", "0 picks a free port", wholeNumber, 3216)
    .option("--mcp", "serve MCP on standard input and output instead")
    .option("--agent <actor>", "with --mcp: who asks")
    .action(handler(withRuntime(serve)));
  intents
    .command("list")
    .description("list the services that intents can use, and try each")
    .action(handler(withRuntime(list)));
}

function withRuntime<Own extends Options>(work: (invocation: Invocation<Own>, assembly: Assembly) => Promise<number>) {
  return async (invocation: Invocation<Own>): Promise<number> => {
    const { assemble } = await import("../../adapters/intents/open.js");
    const assembly = await assemble(invocation.home, { config: invocation.options.config });
    return work(invocation, assembly).finally(assembly.close);
  };
}

const exitCodes = { completed: 0, failed: 1, denied: 1, unknown: 3 };

async function run({ home, options, args, print }: Invocation<RunOptions>, { runtime }: Assembly): Promise<number> {
  const { agent: actor, key: idempotencyKey, profile, traits, timeout: timeoutMillis, inputFile } = options;
  const text = inputFile === undefined ? options.input : await readText(inputFile, 16 * 1024 * 1024);
  if (text === undefined || (inputFile !== undefined && options.input !== undefined))
    throw usage("give one of --input and --input-file.");
  const input = parseStrictJson(stripComments(text, " "));
  if (!isObject(input)) throw usage(`the input is not a JSON object. Write it like '{"title":"Fix the build"}'.`);
  await ensureUp(home);
  const { LEDGER_SESSION, LEDGER_PARENT_ACTION } = process.env;
  const result = await runtime.execute({
    ...{ capability: args[0] ?? "", actor, input, idempotencyKey, profile, traits, timeoutMillis },
    session: options.session || LEDGER_SESSION || undefined,
    parentActionId: LEDGER_PARENT_ACTION || undefined,
  });
  print(result, () => [...linesOf(result), ...(result.output ? [safeJson(result.output, 2)] : [])]);
  if (result.status === "unknown")
    say('It may have happened. "ledger intents reconcile" finds out, without repeating it.');
  return exitCodes[result.status];
}

async function reconcile(
  invocation: Invocation<Options & { action?: string }>,
  { runtime }: Assembly,
): Promise<number> {
  const { home, options, print } = invocation;
  await ensureUp(home);
  const results = await runtime.reconcile({ actionId: options.action });
  const none = options.action ? `No unsettled intent has the id ${plain(options.action)}.` : "No intent is unsettled.";
  print(results, () => (results.length > 0 ? results.flatMap(linesOf) : [none]));
  return results.some(({ status }) => status === "unknown") ? 3 : 0;
}

async function serve({ home, options, print }: Invocation<ServeOptions>, assembly: Assembly): Promise<number> {
  const { host, port, mcp, agent } = options;
  if (!mcp !== !agent) throw usage("--mcp and --agent go together. Over HTTP, each caller's lease names its agent.");
  await ensureUp(home);
  const stops = [once(process, "SIGINT"), once(process, "SIGTERM")];
  if (agent) {
    const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
    const server = (await import("../../adapters/intents/hosting/mcp.js")).mcpServer(assembly.runtime, agent);
    await server.connect(new StdioServerTransport());
    await Promise.race([...stops, once(process.stdin, "end")]);
    await server.close();
    return 0;
  }
  const { providerServer } = await import("../../adapters/intents/hosting/http.js");
  const server = providerServer(assembly.runtime, home, assembly.delegates);
  await server.listen({ host, port }).catch((error: unknown) => {
    throw new LedgerError(
      "port_busy",
      `cannot listen on ${host}:${port} (${messageOf(error)}). Choose another --port.`,
    );
  });
  const [address] = server.addresses();
  const url = urlOf("http", host, typeof address === "object" ? address.port : port);
  print({ url, mcp: `${url}/mcp` }, () => [`Serving intents at ${url}, and as MCP tools at ${url}/mcp.`]);
  await Promise.race(stops);
  await server.close();
  return 0;
}

async function list({ print }: Invocation<Options>, { runtime, adapters: registry }: Assembly): Promise<number> {
  const [providers, adapters] = await Promise.all([
    runtime.settings.providers.health(),
    Promise.all(registry.names().map(async (id) => ({ id, healthy: (await registry.get(id)?.validate()) === true }))),
  ]);
  const rows = [
    ...providers.map(({ id, capabilities, problem }) => [id, capabilities.join(", "), problem ?? "ok"]),
    ...adapters.map(({ id, healthy }) => [
      id,
      "(adapter)",
      healthy ? "ok" : "unreachable, or its credential is refused",
    ]),
  ];
  const table = () => tableLines({ columns: ["id", "capabilities", "health"], rows });
  print({ providers, adapters }, () =>
    rows.length > 0 ? table() : ["No provider is configured. See docs/reference/intents.md."],
  );
  return [...providers, ...adapters].every(({ healthy }) => healthy) ? 0 : 1;
}

function linesOf({ status, actionId, provider, evidence, error, warnings = [], repeated }: IntentResult): string[] {
  const heading = [
    status,
    actionId,
    provider && `on ${provider}`,
    evidence?.resource,
    repeated && "(from an earlier call)",
  ];
  const details = [
    ...(error ? [`${error.code}: ${error.message}`] : []),
    ...warnings.map((code) => `warning: ${code}`),
  ];
  return [heading.filter(Boolean).join("  "), ...details.map((line) => `  ${line}`)].map(plain);
}
