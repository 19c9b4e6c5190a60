import type { ReplyReader, Vendor } from "../../ingest/edge/gateway/vendor.js";
import { isObject } from "../../proto/fields.js";
import { countIn, joinedOnce, objectIn, objectsIn, sumOf, textIn } from "./document.js";

/** A whole response, or a chunk of one. They have the same shape. */
const readContent: ReplyReader = (reply, document) => {
  const { modelVersion, candidates, promptFeedback, usageMetadata, error } = objectIn(document);
  if (error) reply.end = "error";
  reply.model = textIn(modelVersion) ?? reply.model;
  reply.finishReason ??= textIn(objectIn(promptFeedback).blockReason);
  for (const { content, finishReason } of objectsIn(candidates)) {
    reply.finishReason = textIn(finishReason) ?? reply.finishReason;
    for (const { functionCall } of objectsIn(objectIn(content).parts)) {
      const { id, name } = objectIn(functionCall);
      if (textIn(name))
        reply.toolRequests.set(`${reply.toolRequests.size}`, { callId: textIn(id), name: textIn(name) });
    }
  }
  if (reply.finishReason) reply.end ??= "complete";
  if (isObject(usageMetadata) && countIn(usageMetadata.promptTokenCount) !== undefined) {
    const { promptTokenCount, toolUsePromptTokenCount, candidatesTokenCount, thoughtsTokenCount } = usageMetadata;
    reply.tokens = {
      inputTokens: sumOf(promptTokenCount, toolUsePromptTokenCount),
      // Thinking is billed as output. Until the last chunk, the count is only of the output so far.
      outputTokens: reply.end ? sumOf(candidatesTokenCount, thoughtsTokenCount) : undefined,
      cacheReadTokens: countIn(usageMetadata.cachedContentTokenCount),
    };
  }
};

const model = String.raw`(?:models|tunedModels)\/(?<model>[^/:]+)`;

export const gemini: Vendor = {
  name: "gemini",
  defaultUpstream: "https://generativelanguage.googleapis.com",
  sources: [
    { key: "GEMINI_API_KEY", url: "GOOGLE_GEMINI_BASE_URL" },
    { key: "GOOGLE_API_KEY", url: "GOOGLE_GEMINI_BASE_URL" },
  ],
  keyHeaders: ["x-goog-api-key"],
  sessionHeaders: [],
  endpoints: [
    { method: /POST/, path: new RegExp(`^/v\\w+/${model}:countTokens$`) },
    { method: /POST/, path: new RegExp(`/${model}:\\w+$`), read: readContent },
    { method: /GET|HEAD/, path: /^\/v\w+\/models(?:\/[^/:]+)?$/ },
  ],
  upstreamPath: joinedOnce,
};
