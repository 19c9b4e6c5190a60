import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import type { CallToolResult, Tool } from "@modelcontextprotocol/sdk/types.js";
import { version } from "../../../infra/version.js";
import { hasCode, messageOf } from "../../../proto/errors.js";
import type { Fields } from "../capabilities/capability.js";
import type { Dispatch } from "../credentials.js";
import { invalid, ProviderError } from "../failure.js";
import type { ToolSettings } from "./tool.js";

export interface McpSettings extends ToolSettings {
  /** A server on stdio, as a program and its arguments. Without it, `url` names one on Streamable HTTP. */
  readonly command?: readonly string[] | undefined;
  /** The program gets these variables and a few such as PATH, never the whole environment. */
  readonly env?: Readonly<Record<string, string>> | undefined;
  readonly cwd?: string | undefined;
}

/** JSON-RPC's "method not found" and "invalid params", and the HTTP statuses of a request that was turned away. */
const turnedAway = [-32601, -32602, 400, 401, 403, 404, 429];

/** One MCP server. It connects when it is first used, and again after a failure. */
export class McpConnection {
  readonly #settings: McpSettings;
  #client: Promise<Client> | undefined;

  constructor(settings: McpSettings) {
    this.#settings = settings;
  }

  async tools(dispatch: Dispatch): Promise<Tool[]> {
    const client = await this.#connected(dispatch);
    const tools: Tool[] = [];
    let cursor: string | undefined;
    do {
      const page = await client.listTools({ cursor }, timeOf(dispatch)).catch((error: unknown) => {
        throw this.#failure(error, dispatch, false);
      });
      tools.push(...page.tools);
      cursor = page.nextCursor;
    } while (cursor);
    return tools;
  }

  async call(name: string, args: Fields, dispatch: Dispatch): Promise<CallToolResult> {
    const client = await this.#connected(dispatch);
    const { CallToolResultSchema: schema } = await import("@modelcontextprotocol/sdk/types.js");
    try {
      return await client.request(
        { method: "tools/call", params: { name, arguments: args } },
        schema,
        timeOf(dispatch),
      );
    } catch (error) {
      throw this.#failure(error, dispatch, true);
    }
  }

  async close(): Promise<void> {
    const client = this.#client;
    this.#client = undefined;
    await client?.then((open) => open.close()).catch(() => {});
  }

  async #connected(dispatch: Dispatch): Promise<Client> {
    // Asked for on every dispatch, so that each knows what to redact.
    const secret = dispatch.credential();
    this.#client ??= this.#connect(secret, dispatch);
    return this.#client.catch((error: unknown) => {
      this.#client = undefined;
      throw error instanceof ProviderError ? error : this.#failure(error, dispatch, false);
    });
  }

  async #connect(secret: string | undefined, dispatch: Dispatch): Promise<Client> {
    const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
    const client = new Client({ name: "evidence-ledger", version });
    await client.connect(await transportFor(this.#settings, secret), timeOf(dispatch));
    const current = this.#client;
    client.onclose = () => {
      if (this.#client === current) this.#client = undefined;
    };
    return client;
  }

  #failure(error: unknown, dispatch: Dispatch, calling: boolean): ProviderError {
    const message = `the MCP server failed: ${dispatch.redact(messageOf(error))}`;
    const unreached = error instanceof Error && hasCode(error.cause, "ECONNREFUSED", "ENOTFOUND", "EAI_AGAIN");
    // The session has ended, or its credential has: the next call starts another.
    if (unreached || hasCode(error, 400, 401, 404)) void this.close();
    if (hasCode(error, 401)) return new ProviderError("credential_unavailable", message, { answered: true });
    if (!calling || unreached) return new ProviderError("provider_unavailable", message);
    if (hasCode(error, ...turnedAway)) return new ProviderError("execution_failed", message, { answered: true });
    return new ProviderError(hasCode(error, -32001) ? "timeout" : "execution_failed", message, { uncertain: true });
  }
}

async function transportFor({ command = [], url, env, cwd }: McpSettings, secret?: string): Promise<Transport> {
  const [program, ...args] = command;
  if (program) {
    const { StdioClientTransport } = await import("@modelcontextprotocol/sdk/client/stdio.js");
    return new StdioClientTransport({ command: program, args, env: { ...env }, cwd, stderr: "ignore" });
  }
  if (!url) throw invalid("the MCP server has no address. Give it a command or a url.");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  const headers: Record<string, string> = secret ? { authorization: `Bearer ${secret}` } : {};
  return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
}

function timeOf({ deadline }: Dispatch): { timeout: number } {
  return { timeout: Math.max(1, deadline - Date.now()) };
}
