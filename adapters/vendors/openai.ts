import type { Billed, Reply, ReplyReader, Vendor } from "../../ingest/edge/gateway/vendor.js";
import { isObject } from "../../proto/fields.js";
import { countIn, objectIn, objectsIn, textIn } from "./document.js";
import { report, type Usage } from "./usage.js";

/** Chat completions and the older completions, whole or as a chunk. */
const readChat: ReplyReader = (reply, document) => {
  if (document === "[DONE]") reply.end ??= "complete";
  const { id, model, usage, x_groq, choices, error, service_tier } = objectIn(document);
  if (error) reply.end = "error";
  reply.id ??= textIn(id);
  reply.model = textIn(model) ?? reply.model;
  reply.tier = textIn(service_tier) ?? reply.tier;
  // Groq and Moonshot put a stream's usage in places of their own.
  report(reply, usage ?? objectIn(x_groq).usage ?? objectsIn(choices)[0]?.usage, openAiSteps);
  for (const [place, choice] of objectsIn(choices).entries()) {
    const { tool_calls, function_call } = objectIn(choice.delta ?? choice.message);
    const calls = isObject(function_call) ? [{ function: function_call }] : objectsIn(tool_calls);
    for (const [turn, call] of calls.entries()) addChatCall(reply, `${choice.index ?? place}`, turn, call);
    const finishReason = textIn(choice.finish_reason);
    if (!finishReason) continue;
    reply.finishReason = finishReason;
    // Not every compatible server sends "[DONE]".
    reply.end ??= "complete";
  }
};

/** The usage of either API, as OpenAI and the servers that imitate it write it. */
export function openAiSteps(usage: Usage): Billed[] {
  const read = objectIn(usage.prompt_tokens_details ?? usage.input_tokens_details);
  const written = objectIn(usage.completion_tokens_details ?? usage.output_tokens_details);
  let inputTokens = countIn(usage.prompt_tokens ?? usage.input_tokens);
  let outputTokens = countIn(usage.completion_tokens ?? usage.output_tokens);
  // A server that does not count sends zeros.
  if (!inputTokens && !outputTokens) return [];
  const cacheReadTokens = largest(
    read.cached_tokens,
    usage.prompt_cache_hit_tokens,
    usage.cached_tokens,
    usage.cache_read_input_tokens,
  );
  const cacheWriteTokens = largest(
    read.cache_write_tokens,
    read.cache_creation_input_tokens,
    usage.cache_creation_input_tokens,
  );
  if (inputTokens !== undefined && outputTokens !== undefined) {
    const cached = (cacheReadTokens ?? 0) + (cacheWriteTokens ?? 0);
    const reasoning = countIn(written.reasoning_tokens ?? usage.reasoning_tokens) ?? 0;
    const total = countIn(usage.total_tokens) ?? 0;
    // Proxies in front of Claude count cached tokens beside the input.
    if (cached > inputTokens || (cached !== reasoning && total === inputTokens + outputTokens + cached))
      inputTokens += cached;
    // xAI counts reasoning beside the output, and Gemini only in the total.
    outputTokens = Math.max(total - inputTokens, reasoning > outputTokens ? outputTokens + reasoning : outputTokens);
  }
  const units = {
    input_audio_tokens: countIn(read.audio_tokens),
    cache_audio_read_tokens: 0,
    output_audio_tokens: countIn(written.audio_tokens),
    web_searches: countIn(usage.web_searches),
  };
  return [{ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, units }];
}

function largest(...values: readonly unknown[]): number | undefined {
  const counts = values.flatMap((value) => countIn(value) ?? []);
  return counts.length > 0 ? Math.max(...counts) : undefined;
}

function addChatCall(reply: Reply, choice: string, turn: number, call: Record<string, unknown>): void {
  const callId = textIn(call.id);
  const name = textIn(objectIn(call.function ?? call.custom).name);
  const place = `${choice}.${call.index ?? turn}`;
  const earlier = reply.toolRequests.get(place);
  // Some compatible servers give every call of a stream the index 0.
  if (callId && name && earlier?.callId && callId !== earlier.callId)
    reply.toolRequests.set(`${place}.${callId}`, { callId, name });
  else reply.toolRequests.set(place, { callId: earlier?.callId ?? callId, name: earlier?.name ?? name });
}

const readEmbeddings: ReplyReader = (reply, document) => {
  readChat(reply, document);
  if (reply.tokens.inputTokens !== undefined) reply.tokens.outputTokens ??= 0;
};

const endsOfStatus = new Map<unknown, Reply["end"]>([
  ["completed", "complete"],
  ["incomplete", "complete"],
  ["failed", "error"],
  ["cancelled", "error"],
]);

/** The responses API: a whole response, or an event about one. */
const readResponse: ReplyReader = (reply, document) => {
  const event = objectIn(document);
  const { id, model, usage, output, status, service_tier, incomplete_details } = objectIn(event.response ?? event);
  reply.id ??= textIn(id);
  reply.model = textIn(model) ?? reply.model;
  reply.tier = textIn(service_tier) ?? reply.tier;
  const ending = status ?? /^response\.(\w+)$/.exec(String(event.type))?.[1];
  reply.end ??= event.type === "error" ? "error" : endsOfStatus.get(ending);
  if (endsOfStatus.has(ending)) reply.finishReason = textIn(objectIn(incomplete_details).reason ?? ending);
  const searches = objectsIn(output).filter(({ type }) => type === "web_search_call").length;
  report(reply, isObject(usage) && { ...usage, web_searches: searches }, openAiSteps);
  for (const { type, call_id, name } of objectsIn(event.item ? [event.item] : output)) {
    // Only a call that the client must run has a call_id. The vendor runs the others itself.
    const callId = textIn(call_id);
    if (callId && String(type).endsWith("_call"))
      reply.toolRequests.set(callId, { callId, name: textIn(name) ?? String(type).replace(/_call$/, "") });
  }
};

/** Azure names its deployment in the path, and ignores the body's model. */
const under = (ending: string): RegExp =>
  new RegExp(`^(?:(?:/openai)?/deployments/(?<model>[^/]+)|(?!.*/deployments/)(?:/[\\w.-]+)*?)/(?:${ending})/?$`, "i");

export const openai: Vendor = {
  name: "openai",
  defaultUpstream: "https://api.openai.com",
  sources: [
    { key: "OPENAI_API_KEY", url: "OPENAI_BASE_URL" },
    { key: "AZURE_OPENAI_API_KEY", url: "AZURE_OPENAI_ENDPOINT" },
  ],
  keyHeaders: ["authorization", "api-key"],
  sessionHeaders: ["session-id", "session_id"],
  codingAgent: "codex",
  endpoints: [
    { method: /POST/, path: under("chat/completions|completions"), read: readChat },
    { method: /POST/, path: under("responses|responses/compact"), read: readResponse },
    { method: /POST/, path: under("embeddings"), read: readEmbeddings },
    { method: /POST/, path: /^(?:\/v1)?\/responses\/input_tokens$/ },
    { method: /GET|HEAD/, path: /^(?:\/openai)?(?:\/v1)?\/models(?:\/[^/]+)?$/ },
  ],
  // Codex sends this header with a ChatGPT sign-in, which the API itself does not take.
  addressFor: (_, headers) => (headers["chatgpt-account-id"] ? "https://chatgpt.com/backend-api/codex" : undefined),
  // Clients disagree on whether a base URL ends in /v1, and so do upstreams.
  upstreamPath(base, asked, isExact) {
    const isAzure = /^\/(?:openai|deployments)\/|[?&]api-version=/.test(asked);
    if (isAzure) return `${base.replace(/\/openai(?:\/.*)?$/, "")}/openai${asked.replace(/^\/openai(?=\/)/, "")}`;
    // A bare host stops short of its version, as does a path such as Groq's /openai or OpenRouter's /api.
    const lacksVersion = !isExact && /^(?:\/api|\/openai)?$/.test(base);
    return `${base}${lacksVersion ? "/v1" : ""}${asked.replace(/^\/v1(?=\/)/, "")}`;
  },
};
