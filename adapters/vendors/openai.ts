import type { Reply, ReplyReader, Vendor } from "../../ingest/edge/gateway/vendor.js";
import { isObject } from "../../proto/fields.js";
import { openAiSteps } from "./compatible-usage.js";
import { objectIn, objectsIn, textIn } from "./document.js";
import { report } from "./usage.js";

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

/** OpenAI's API, which the declaration of a vendor that imitates it can start from. */
export const openAiApi = {
  keyHeaders: ["authorization", "api-key"],
  endpoints: [
    { method: /POST/, path: under("chat/completions|completions"), read: readChat },
    { method: /POST/, path: under("responses|responses/compact"), read: readResponse },
    { method: /POST/, path: under("embeddings"), read: readEmbeddings },
    { method: /POST/, path: /^(?:\/v1)?\/responses\/input_tokens$/ },
    { method: /GET|HEAD/, path: /^(?:\/openai)?(?:\/v1)?\/models(?:\/[^/]+)?$/ },
  ],
  // Clients disagree on whether a base URL ends in /v1, and so do upstreams.
  upstreamPath(base, asked, isExact) {
    const isAzure = /^\/(?:openai|deployments)\/|[?&]api-version=/.test(asked);
    if (isAzure) return `${base.replace(/\/openai(?:\/.*)?$/, "")}/openai${asked.replace(/^\/openai(?=\/)/, "")}`;
    // A bare host needs /v1 added, and so does a path such as Groq's /openai or OpenRouter's /api.
    const lacksVersion = !isExact && /^(?:\/api|\/openai)?$/.test(base);
    return `${base}${lacksVersion ? "/v1" : ""}${asked.replace(/^\/v1(?=\/)/, "")}`;
  },
} satisfies Partial<Vendor>;

export const openai: Vendor = {
  ...openAiApi,
  name: "openai",
  defaultUpstream: "https://api.openai.com",
  sources: [
    { key: "OPENAI_API_KEY", url: "OPENAI_BASE_URL", urlAlias: "OPENAI_API_BASE", suffix: "/v1" },
    { key: "AZURE_OPENAI_API_KEY", url: "AZURE_OPENAI_ENDPOINT" },
  ],
  secretVariables: ["CODEX_API_KEY"],
  leaseHeader: "openai-project",
  sessionHeaders: ["session-id", "session_id"],
  codingAgent: "codex",
  // Codex sends this header with a ChatGPT sign-in, which only ChatGPT's own address accepts.
  addressFor: (_, headers) => (headers["chatgpt-account-id"] ? "https://chatgpt.com/backend-api/codex" : undefined),
};
