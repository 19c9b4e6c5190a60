// A runtime as MCP tools, one for each capability. The actor comes from the session, never from arguments.
import { Server } from "@modelcontextprotocol/sdk/server/index.js";
import {
  CallToolRequestSchema,
  type CallToolResult,
  ListToolsRequestSchema,
  type Tool,
} from "@modelcontextprotocol/sdk/types.js";
import { z } from "zod";
import { version } from "../../../infra/version.js";
import { anyObject, type Capability, jsonSchemaOf, problemIn, toolNameOf } from "../capabilities/capability.js";
import { isGranted } from "../runtime/grants.js";
import { errorOf, type IntentResult } from "../runtime/intent.js";
import type { Runtime } from "../runtime/runtime.js";
import { type Offer, offersOf } from "./offers.js";
import { offerKey, protocol, recallTool } from "./wire.js";

const key = z.string().min(1).max(255);
const recallArguments = z.strictObject({ idempotency_key: key });
const callArguments = z.strictObject({
  input: anyObject,
  idempotency_key: key.describe("One key has one effect. Send the same key when you try again.").optional(),
  profile: z.string().optional(),
  traits: z.array(z.string()).optional(),
  evidence: z.strictObject({ require: z.array(z.string()) }).optional(),
  constraints: z.strictObject({ timeout_ms: z.number().positive().optional() }).optional(),
});

export function mcpServer(runtime: Runtime, actor: string): Server {
  const { providers, grants } = runtime.settings;
  const server = new Server({ name: "evidence-ledger", version }, { capabilities: { tools: {} } });

  server.setRequestHandler(ListToolsRequestSchema, async () => {
    const granted = (await offersOf(providers)).filter(({ capability }) => isGranted(grants, actor, capability.id));
    const recall = {
      name: recallTool,
      description: "Find out what became of an idempotency key, without repeating its effect.",
      inputSchema: objectSchemaOf(recallArguments),
      annotations: { readOnlyHint: true },
    };
    return { tools: [...granted.map(({ capability, offer }) => toolOf(capability, offer)), recall] };
  });

  server.setRequestHandler(CallToolRequestSchema, async ({ params: { name, arguments: given } }) => {
    if (name === recallTool) {
      const { data, error } = recallArguments.safeParse(given);
      return toolResult(error ? refusal(error) : ((await runtime.recall(actor, data.idempotency_key)) ?? neverAsked));
    }
    const { data, error } = callArguments.safeParse(given);
    if (error) return toolResult(refusal(error));
    const { idempotency_key: idempotencyKey, constraints, evidence, ...asked } = data;
    const intent = { capability: name.replaceAll("__", "."), actor, idempotencyKey, ...asked };
    return toolResult(
      await runtime.execute({ ...intent, claims: evidence?.require, timeoutMillis: constraints?.timeout_ms }),
    );
  });
  return server;
}

const neverAsked: IntentResult = { status: "failed", error: errorOf("failed", "not_found", "nothing has this key.") };

function refusal(error: z.ZodError): IntentResult {
  return { status: "denied", error: errorOf("denied", "invalid_request", `${problemIn(error, "arguments")}.`) };
}

function toolOf({ id, description, input, mutating }: Capability, offer: Offer): Tool {
  const offered = (kind: string, ids: string[]): string => (ids.length > 0 ? ` ${kind}: ${ids.join(", ")}.` : "");
  return {
    name: toolNameOf(id),
    title: id,
    description: description + offered("Profiles", offer.profiles) + offered("Traits", offer.traits),
    inputSchema: objectSchemaOf(callArguments.extend({ input })),
    annotations: { readOnlyHint: !mutating, openWorldHint: true },
    _meta: { "runtime-protocol/capability": id, "runtime-protocol/version": "0.1.0", [offerKey]: offer },
  };
}

function objectSchemaOf(schema: z.ZodType): Tool["inputSchema"] {
  return { ...jsonSchemaOf(schema), type: "object" };
}

function toolResult({ status, actionId, ...rest }: IntentResult): CallToolResult {
  const result = { protocol, execution_id: actionId, status: status === "denied" ? "rejected" : status, ...rest };
  const advice =
    status === "unknown" ? `\nIt may have happened. Do not send it under a new key; use ${recallTool}.` : "";
  const text = JSON.stringify(result);
  return {
    content: [{ type: "text", text: text + advice }],
    structuredContent: JSON.parse(text),
    isError: status !== "completed",
  };
}
