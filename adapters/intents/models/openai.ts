import { z } from "zod";
import { openAiSteps } from "../../vendors/compatible-usage.js";
import { openai } from "../../vendors/openai.js";
import { anyObject } from "../capabilities/capability.js";
import { bearer, exchange, jsonIn } from "../vendor-http.js";
import type { Dialect, ModelSettings, Reply } from "./model.js";

export interface OpenAiSettings extends ModelSettings {
  /** OpenAI's newer models take only `max_completion_tokens`, and many other servers only `max_tokens`. */
  readonly maxTokensField?: "max_tokens" | "max_completion_tokens" | undefined;
}

const toolCall = z.object({
  function: z.object({
    name: z.string(),
    arguments: z
      .string()
      .transform((text) => jsonIn(text || "{}"))
      .pipe(anyObject),
  }),
});
const message = z.object({
  content: z.string().nullish(),
  refusal: z.string().nullish(),
  tool_calls: z.unknown().optional(),
});
const choice = z.object({ message, finish_reason: z.string().nullish() });

const reply = z
  .object({
    model: z.string().optional(),
    choices: z.tuple([choice], choice),
    usage: anyObject.nullish(),
  })
  .transform(({ model, choices: [{ message, finish_reason: reason }], usage }): Reply => {
    // Arguments that are no JSON were cut off, whatever reason is given.
    const calls = z.array(toolCall).safeParse(message.tool_calls ?? []).data;
    const refused = message.refusal || reason === "content_filter";
    return {
      ending: refused ? "refused" : reason === "length" || !calls ? "truncated" : "finished",
      text: message.content ?? "",
      toolCalls: (calls ?? []).map((call) => ({ name: call.function.name, input: call.function.arguments })),
      model,
      billed: openAiSteps(usage ?? {}),
    };
  });

/** Chat Completions, at OpenAI or any server that speaks it. */
export function openAiDialect({
  model,
  url = `${openai.defaultUpstream}/v1`,
  maxTokensField,
}: OpenAiSettings): Dialect {
  const vendor = { name: "OpenAI", url, headers: bearer };
  const isOpenAi = url.startsWith(`${openai.defaultUpstream}/`);
  return {
    id: "openai",
    vendor,
    path: "/chat/completions",
    reply,
    probe: (dispatch) => exchange(vendor, dispatch, { path: "/models", reply: anyObject }),
    body: ({ system, messages, maxTokens, schema, tools }) => ({
      model,
      messages: [...(system ? [{ role: "system", content: system }] : []), ...messages],
      [maxTokensField ?? (isOpenAi ? "max_completion_tokens" : "max_tokens")]: maxTokens,
      response_format: schema && { type: "json_schema", json_schema: { name: "answer", schema } },
      tools: tools?.map(({ schema: parameters, ...named }) => ({
        type: "function",
        function: { ...named, parameters },
      })),
    }),
  };
}
