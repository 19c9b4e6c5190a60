import type { Billed, ReplyReader, Vendor } from "../../ingest/edge/gateway/vendor.js";
import { countIn, joinedOnce, objectIn, objectsIn, sumOf, textIn } from "./document.js";
import { report, type Usage } from "./usage.js";

/** A whole message, or an event about one. */
export const readMessage: ReplyReader = (reply, document) => {
  const event = objectIn(document);
  const message = objectIn(event.message ?? event);
  if (event.type === "error") reply.end = "error";
  if (event.type === "message_stop") reply.end ??= "complete";
  if (message.type === "message") reply.id ??= textIn(message.id);
  reply.model = textIn(message.model) ?? reply.model;
  reply.finishReason = textIn(message.stop_reason ?? objectIn(event.delta).stop_reason) ?? reply.finishReason;
  report(reply, message.usage, messageSteps, event.type !== "message_start");
  reply.tier = reply.usage?.speed === "fast" ? "fast" : undefined;
  reply.region = textIn(reply.usage?.inference_geo);
  // A "server_tool_use" runs at the vendor, where no hook could see it.
  for (const [place, block] of objectsIn(event.content_block ? [event.content_block] : message.content).entries()) {
    if (block.type === "tool_use")
      reply.toolRequests.set(`${event.index ?? place}`, { callId: textIn(block.id), name: textIn(block.name) });
  }
};

/** The top level leaves out compaction and an advisor's turns. Where `iterations` is given, it lists every step. */
export function messageSteps(usage: Usage): Billed[] {
  const listed = objectsIn(usage.iterations);
  const fellBack = listed.some(({ type }) => type === "fallback_message");
  const hasAnswer = fellBack || listed.some(({ type }) => type === "message");
  // A model that declined before it wrote anything is not billed.
  const steps = listed.filter(({ type, output_tokens }) => !(fellBack && type === "message" && output_tokens === 0));
  const searches = countIn(objectIn(usage.server_tool_use).web_search_requests);
  return (hasAnswer ? steps : [...steps, usage]).map((step, place) => stepOf(step, place === 0 ? searches : undefined));
}

/** Anthropic counts cached tokens apart from `input_tokens`. */
function stepOf(step: Usage, searches: number | undefined): Billed {
  const { ephemeral_5m_input_tokens: brief, ephemeral_1h_input_tokens: lasting } = objectIn(step.cache_creation);
  const cacheReadTokens = countIn(step.cache_read_input_tokens);
  const cacheWriteTokens =
    countIn(step.cache_creation_input_tokens) || (sumOf(brief, lasting) ?? countIn(step.cache_creation_input_tokens));
  const uncached = countIn(step.input_tokens);
  return {
    model: textIn(step.model),
    inputTokens: uncached === undefined ? undefined : sumOf(uncached, cacheReadTokens, cacheWriteTokens),
    outputTokens: countIn(step.output_tokens),
    cacheReadTokens,
    cacheWriteTokens,
    units: { cache_write_1h_tokens: Math.min(countIn(lasting) ?? 0, cacheWriteTokens ?? 0), web_searches: searches },
  };
}

export const anthropic: Vendor = {
  name: "anthropic",
  defaultUpstream: "https://api.anthropic.com",
  sources: [
    { key: "ANTHROPIC_API_KEY", url: "ANTHROPIC_BASE_URL" },
    { key: "ANTHROPIC_AUTH_TOKEN", url: "ANTHROPIC_BASE_URL", bearer: true },
  ],
  keyHeaders: ["x-api-key"],
  sessionHeaders: ["x-claude-code-session-id"],
  codingAgent: "claude-code",
  models: /claude/i,
  endpoints: [
    { method: /POST/, path: /\/messages\/?$/, read: readMessage },
    { method: /POST/, path: /^\/v1\/messages\/count_tokens$/ },
    { method: /GET|HEAD/, path: /^\/(?:v1\/models(?:\/[^/]+)?|api\/hello)$/ },
  ],
  upstreamPath: joinedOnce,
};
