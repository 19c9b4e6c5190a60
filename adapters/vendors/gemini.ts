import type { Billed, ReplyReader, Vendor } from "../../ingest/edge/gateway/vendor.js";
import { countIn, joinedOnce, objectIn, objectsIn, sumOf, textIn } from "./document.js";
import { report, type Usage } from "./usage.js";

/** A whole response, or a chunk of one. They have the same shape. */
export const readContent: ReplyReader = (reply, document) => {
  const { responseId, modelVersion, candidates, promptFeedback, usageMetadata, error } = objectIn(document);
  if (error) reply.end = "error";
  reply.id ??= textIn(responseId);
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
  // Until the last chunk, the count is only of the output so far.
  report(reply, usageMetadata, contentSteps, reply.end !== undefined);
};

function contentSteps(usage: Usage): Billed[] {
  if (countIn(usage.promptTokenCount) === undefined) return [];
  const share = (details: unknown, wanted: string): number =>
    countIn(objectsIn(details).find(({ modality }) => modality === wanted)?.tokenCount) ?? 0;
  return [
    {
      inputTokens: sumOf(usage.promptTokenCount, usage.toolUsePromptTokenCount),
      // Thinking is billed as output.
      outputTokens: sumOf(usage.candidatesTokenCount, usage.thoughtsTokenCount),
      cacheReadTokens: countIn(usage.cachedContentTokenCount),
      units: {
        input_audio_tokens: share(usage.promptTokensDetails, "AUDIO"),
        cache_audio_read_tokens: share(usage.cacheTokensDetails, "AUDIO"),
        output_audio_tokens: share(usage.candidatesTokensDetails, "AUDIO"),
        output_image_tokens: share(usage.candidatesTokensDetails, "IMAGE"),
      },
    },
  ];
}

/** The interactions API: a whole interaction, or an event about one. */
const readInteraction: ReplyReader = (reply, document) => {
  const event = objectIn(document);
  const { id, model, status, usage, steps } = objectIn(event.interaction ?? event);
  reply.id ??= textIn(id);
  reply.model = textIn(model) ?? reply.model;
  if (event.event_type === "error" || status === "failed" || status === "cancelled") reply.end = "error";
  if (status && (event.event_type ?? "interaction.completed") === "interaction.completed") {
    reply.end ??= "complete";
    reply.finishReason = textIn(status);
  }
  report(reply, usage, interactionSteps, reply.end !== undefined);
  for (const step of objectsIn(event.step ? [event.step] : steps)) {
    if (step.type === "function_call")
      reply.toolRequests.set(`${step.id}`, { callId: textIn(step.id), name: textIn(step.name) });
  }
};

function interactionSteps(usage: Usage): Billed[] {
  return contentSteps({
    promptTokenCount: usage.total_input_tokens,
    toolUsePromptTokenCount: usage.total_tool_use_tokens,
    candidatesTokenCount: usage.total_output_tokens,
    thoughtsTokenCount: usage.total_thought_tokens,
    cachedContentTokenCount: usage.total_cached_tokens,
  });
}

const model = String.raw`(?:models|tunedModels)\/(?<model>[^/:]+)`;

export const gemini: Vendor = {
  name: "gemini",
  defaultUpstream: "https://generativelanguage.googleapis.com",
  sources: [
    { key: "GEMINI_API_KEY", url: "GOOGLE_GEMINI_BASE_URL" },
    { key: "GOOGLE_API_KEY", url: "GOOGLE_GEMINI_BASE_URL" },
  ],
  keyHeaders: ["x-goog-api-key"],
  models: /gemini/i,
  priceList: "google",
  endpoints: [
    { method: /POST/, path: new RegExp(`^/v\\w+/${model}:countTokens$`) },
    { method: /POST/, path: new RegExp(`/${model}:\\w+$`), read: readContent },
    { method: /POST/, path: /^\/v\w+\/interactions$/, read: readInteraction },
    { method: /GET|HEAD/, path: /^\/v\w+\/models(?:\/[^/:]+)?$/ },
  ],
  upstreamPath: joinedOnce,
};
