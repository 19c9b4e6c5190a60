import type { ReplyReader, Tokens, Vendor } from "../../ingest/edge/gateway/vendor.js";
import { countIn, joinedOnce, objectIn, objectsIn, sumOf, textIn } from "./document.js";

/** A whole message, or an event about one. */
const readMessage: ReplyReader = (reply, document) => {
  const event = objectIn(document);
  const message = objectIn(event.message ?? event);
  if (event.type === "error") reply.end = "error";
  if (event.type === "message_stop") reply.end ??= "complete";
  reply.model = textIn(message.model) ?? reply.model;
  reply.finishReason = textIn(message.stop_reason ?? objectIn(event.delta).stop_reason) ?? reply.finishReason;
  if (message.usage) reply.tokens = withUsage(reply.tokens, objectIn(message.usage), event.type === "message_start");
  // A "server_tool_use" runs at the vendor, where no hook could see it.
  for (const [place, block] of objectsIn(event.content_block ? [event.content_block] : message.content).entries()) {
    if (block.type === "tool_use")
      reply.toolRequests.set(`${event.index ?? place}`, { callId: textIn(block.id), name: textIn(block.name) });
  }
};

/** Anthropic counts cached tokens apart from `input_tokens`, and a later event repeats only some counts. */
function withUsage(earlier: Tokens, usage: Record<string, unknown>, isOpening: boolean): Tokens {
  const earlierCached = sumOf(earlier.cacheReadTokens, earlier.cacheWriteTokens) ?? 0;
  const uncached = countIn(usage.input_tokens) ?? (earlier.inputTokens && earlier.inputTokens - earlierCached);
  const cacheReadTokens = countIn(usage.cache_read_input_tokens) ?? earlier.cacheReadTokens;
  const cacheWriteTokens = countIn(usage.cache_creation_input_tokens) ?? earlier.cacheWriteTokens;
  return {
    inputTokens: uncached === undefined ? undefined : sumOf(uncached, cacheReadTokens, cacheWriteTokens),
    // The opening event's count is only of the first few tokens.
    outputTokens: isOpening ? undefined : (countIn(usage.output_tokens) ?? earlier.outputTokens),
    cacheReadTokens,
    cacheWriteTokens,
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
  endpoints: [
    { method: /POST/, path: /\/messages\/?$/, read: readMessage },
    { method: /POST/, path: /^\/v1\/messages\/count_tokens$/ },
    { method: /GET|HEAD/, path: /^\/(?:v1\/models(?:\/[^/]+)?|api\/hello)$/ },
  ],
  upstreamPath: joinedOnce,
};
