import { basename } from "node:path";
import { z } from "zod";
import { anyObject, type Capability, type Fields, toolNameOf } from "../capabilities/capability.js";
import { ProviderError } from "../failure.js";
import { implementOffers, offerSchema } from "../hosting/offers.js";
import { offerKey, recallTool, wireCode } from "../hosting/wire.js";
import type { Call, Handler, RemoteProvider } from "../provider.js";
import { evidenceSchema } from "../runtime/dispatch.js";
import { McpConnection, type McpSettings } from "../tools/mcp-connection.js";
import { remoteKey } from "./settings.js";

const resultSchema = z.union([
  z.object({
    status: z.literal("completed"),
    output: anyObject,
    evidence: evidenceSchema,
    warnings: z.array(z.string()).optional(),
  }),
  z.object({
    status: z.enum(["failed", "rejected", "unknown"]),
    evidence: evidenceSchema.optional(),
    error: z.object({ code: z.string(), message: z.string() }),
  }),
]);

/** A runtime that is served as MCP tools, as by `ledger intents serve`. Its session decides the actor there. */
export function mcpProvider(settings: McpSettings): RemoteProvider {
  const { id = "mcp", url, command = [], credential, timeoutMillis } = settings;
  const connection = new McpConnection(settings);

  async function ask(tool: string, args: Fields, call: Call): Promise<z.infer<typeof resultSchema>> {
    const { data } = resultSchema.safeParse((await connection.call(tool, args, call)).structuredContent);
    if (data) return data;
    throw new ProviderError("execution_failed", `${id}'s reply could not be read.`, { uncertain: true });
  }

  const handlerOf = (capability: Capability): Handler => ({
    target: () => `mcp:${url ? new URL(url).host : basename(command[0] ?? "")}`,
    async execute(input, call) {
      const { profile, traits, deadline } = call;
      const constraints = { timeout_ms: Math.max(1, deadline - Date.now()) };
      const evidence = { require: call.claims };
      const args = { input, profile, traits, constraints, evidence, idempotency_key: remoteKey(capability, call) };
      const result = await ask(toolNameOf(capability.id), args, call);
      if (result.status === "completed") return result;
      const circumstances = { uncertain: result.status === "unknown", answered: result.evidence !== undefined };
      throw new ProviderError(wireCode(result.error.code), call.redact(result.error.message), circumstances);
    },
    async reconcile(_, call) {
      const result = await ask(recallTool, { idempotency_key: remoteKey(capability, call) }, call);
      if (result.status === "completed") return result;
      if (result.status === "failed") return undefined;
      throw new ProviderError("timeout", `${id} cannot tell yet: ${call.redact(result.error.message)}`);
    },
  });

  const named = { id, credential, timeoutMillis };
  return {
    ...named,
    async connect(dispatch) {
      const offers = (await connection.tools(dispatch)).flatMap(
        (tool) => offerSchema.safeParse(tool._meta?.[offerKey]).data ?? [],
      );
      return {
        ...named,
        implements: implementOffers(offers, handlerOf),
        health: async (probe) => void (await connection.tools(probe)),
      };
    },
    close: () => connection.close(),
  };
}
