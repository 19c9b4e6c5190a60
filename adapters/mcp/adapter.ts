import { PassThrough } from "node:stream";
import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { findProgram } from "../../infra/broker/program.js";
import { version } from "../../infra/version.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { newId } from "../../proto/ids.js";
import type { AgentAdapter, AgentTask, Environment, Tool } from "../agents/adapter.js";
import { type AdapterOptions, adapterOf, textOf } from "../agents/run.js";
import type { RecordedAction } from "../agents/run-recorder.js";
import { currentAction, type Recorder } from "../agents/run-recorder.js";
import { objectIn, objectsIn } from "../vendors/document.js";
import { checkDrill, type Drill } from "./drills.js";
import { startProxy } from "./proxy.js";

export interface McpProxyOptions extends AdapterOptions {
  /** Runs the agent, with the server's tools added to its environment. */
  readonly inner: AgentAdapter;
  /** The stdio server. Each run starts its own. */
  readonly command: string;
  readonly args?: readonly string[] | undefined;
  /** The server gets only these and `PATH`. */
  readonly env?: Readonly<Record<string, string | undefined>> | undefined;
  readonly drills?: readonly Drill[] | undefined;
}

/** The `_meta` key that ties a call in the proxy to the agent's own record of it. */
const callKey = "evidence-ledger/call";

/** Gives an inner adapter the tools of an MCP server, through the recording proxy. */
export function mcpProxyAdapter(options: McpProxyOptions): AgentAdapter {
  const { inner, command, args = [] } = options;
  const env = { PATH: process.env.PATH, ...options.env };
  const drills = (options.drills ?? []).map(checkDrill);

  return adapterOf(
    {
      code: "mcp-proxy",
      observed: true,
      healthCheck: () => findProgram(command, env) !== undefined && inner.healthCheck(),
      async drive(task, { environment, signal }, recorder) {
        const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
        const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
        const [input, output] = [new PassThrough(), new PassThrough()];
        const callers = new Map<unknown, RecordedAction | undefined>();
        const parentOf = (params: Record<string, unknown>): RecordedAction | undefined =>
          callers.get(objectIn(params._meta)[callKey]);
        const proxy = startProxy({ recorder, command, args, env, drills, input, output, parentOf });
        const client = new Client({ name: "evidence-ledger", version });
        const ended = proxy.ended.finally(() => client.close());
        ended.catch(() => {});
        try {
          // Despite its name, this transport is JSON-RPC over any pair of streams.
          await client.connect(new StdioServerTransport(output, input), { signal }).catch((error: unknown) => {
            const problem = `${command} did not answer as an MCP server (${messageOf(error)})`;
            throw new LedgerError("agent_unreachable", `${problem}. Check the command.`, { cause: error });
          });
          const tools = { ...(await toolsOf(client, callers, signal)), ...environment.tools };
          const session = currentAction()?.session;
          return await runInner(inner, { ...task, session, signal }, { ...environment, tools }, recorder);
        } finally {
          input.end();
          const timer = setTimeout(() => proxy.child.kill("SIGKILL"), signal.aborted ? 0 : 2000);
          await ended.finally(() => clearTimeout(timer));
        }
      },
    },
    options,
  );
}

/** The built-in adapters report to the run around them by themselves. Any other's events are added here. */
async function runInner(
  inner: AgentAdapter,
  task: AgentTask,
  environment: Environment,
  to: Recorder,
): Promise<unknown> {
  const told: Promise<{ id: string }>[] = [];
  const stopListening = to.listen((event) => told.push(event));
  const trace = await inner.run(task, environment).finally(stopListening);
  const known = new Set((await Promise.all(told)).map(({ id }) => id));
  for (const event of trace.events) if (!known.has(event.id)) to.tell(Promise.resolve(event));
  if (trace.state === "failed") throw trace.error;
  return trace.output;
}

async function toolsOf(
  client: Client,
  callers: Map<unknown, RecordedAction | undefined>,
  signal: AbortSignal,
): Promise<Record<string, Tool>> {
  const tools = new Map<string, Tool>();
  let cursor: string | undefined;
  do {
    const page = await client.listTools({ cursor }, { signal });
    cursor = page.nextCursor;
    for (const { name, description, inputSchema: parameters } of page.tools) {
      const execute: Tool["execute"] = async (input) => {
        const call = newId("call");
        callers.set(call, currentAction());
        const request = { name, arguments: input, _meta: { [callKey]: call } };
        // The SDK never takes its listener off a signal, so each call gets its own.
        const result = await client.callTool(request, undefined, { signal: AbortSignal.any([signal]) });
        const text = objectsIn(result.content)
          .map((block) => textOf(block.text ?? block))
          .join("\n");
        if (result.isError) throw new Error(text);
        return text;
      };
      tools.set(name, { description, parameters, execute });
    }
  } while (cursor);
  return Object.fromEntries(tools);
}
