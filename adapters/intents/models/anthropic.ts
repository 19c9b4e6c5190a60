import { z } from "zod";
import { anthropic, messageSteps } from "../../vendors/anthropic.js";
import { anyObject } from "../capabilities/capability.js";
import { exchange } from "../vendor-http.js";
import type { Dialect, ModelSettings, Reply } from "./model.js";

/** A structured answer is the input of a call to this tool, which the model is told to call. Newer models refuse to be made to. */
const answerTool = "structured_answer";
const answerRule = `Give your final answer only by calling the ${answerTool} tool.`;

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
    usage: anyObject,
  })
  .transform(({ model, content, stop_reason: reason, usage }): Reply => {
    const calls = content.filter(({ type }) => type === "tool_use").map(({ name, input }) => ({ name, input }));
    return {
      ending: endings[reason ?? ""] ?? "finished",
      text: content.map(({ type, text }) => (type === "text" ? text : "")).join(""),
      structured: calls.find(({ name }) => name === answerTool)?.input,
      toolCalls: calls.filter(({ name }) => name !== answerTool),
      model,
      billed: messageSteps(usage),
    };
  });

/** The Messages API. */
export function anthropicDialect({ model, url = anthropic.defaultUpstream }: ModelSettings): Dialect {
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
        ...{ model, messages, max_tokens: maxTokens },
        system: schema ? [system, answerRule].filter(Boolean).join("\n\n") : system,
        tools:
          all.length > 0 ? all.map(({ schema: input_schema, ...named }) => ({ ...named, input_schema })) : undefined,
      };
    },
  };
}
