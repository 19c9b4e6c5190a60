import { z } from "zod";
import { anyObject } from "../capabilities/capability.js";
import { exchange } from "../vendor-http.js";
import type { Dialect, ModelSettings, Reply } from "./model.js";

/** A structured answer is the input of a call to this tool, which the model is made to call. */
const answerTool = "structured_answer";

const count = z.int().min(0).nullish();
const block = z.object({
  type: z.string(),
  text: z.string().default(""),
  name: z.string().default(""),
  input: anyObject.default({}),
});

const endings: Record<string, Reply["ending"]> = {
  refusal: "refused",
  max_tokens: "truncated",
  model_context_window_exceeded: "truncated",
  pause_turn: "truncated",
};

const reply = z
  .object({
    model: z.string().optional(),
    content: z.array(block),
    stop_reason: z.string().nullish(),
    usage: z.object({
      input_tokens: z.int().min(0),
      output_tokens: z.int().min(0),
      cache_read_input_tokens: count,
      cache_creation_input_tokens: count,
    }),
  })
  .transform(({ model, content, stop_reason: reason, usage }): Reply => {
    const calls = content.filter(({ type }) => type === "tool_use").map(({ name, input }) => ({ name, input }));
    const cacheReadTokens = usage.cache_read_input_tokens ?? undefined;
    const cacheWriteTokens = usage.cache_creation_input_tokens ?? undefined;
    // Anthropic counts cached tokens apart from the rest of the input.
    const inputTokens = usage.input_tokens + (cacheReadTokens ?? 0) + (cacheWriteTokens ?? 0);
    return {
      ending: endings[reason ?? ""] ?? "finished",
      text: content.map(({ type, text }) => (type === "text" ? text : "")).join(""),
      structured: calls.find(({ name }) => name === answerTool)?.input,
      toolCalls: calls.filter(({ name }) => name !== answerTool),
      usage: { model, inputTokens, outputTokens: usage.output_tokens, cacheReadTokens, cacheWriteTokens },
    };
  });

/** The Messages API. */
export function anthropicDialect({ model, url = "https://api.anthropic.com" }: ModelSettings): Dialect {
  const headers = (secret: string | undefined) => ({ "x-api-key": secret, "anthropic-version": "2023-06-01" });
  const vendor = { name: "Anthropic", url, headers };
  return {
    id: "anthropic",
    vendor,
    path: "/v1/messages",
    reply,
    probe: (dispatch) => exchange(vendor, dispatch, { path: "/v1/models", reply: anyObject }),
    body({ system, messages, maxTokens = 4096, schema, tools = [] }) {
      const all = [...tools, ...(schema ? [{ name: answerTool, description: "Give your answer.", schema }] : [])];
      return {
        ...{ model, system, messages, max_tokens: maxTokens },
        tools:
          all.length > 0 ? all.map(({ schema: input_schema, ...named }) => ({ ...named, input_schema })) : undefined,
        tool_choice: schema && (tools.length > 0 ? { type: "any" } : { type: "tool", name: answerTool }),
      };
    },
  };
}
