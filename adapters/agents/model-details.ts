import { boundedName, type Event } from "../../proto/event.js";
import { codeOf } from "../sdk/facts.js";
import { countIn } from "../vendors/document.js";

type Reported = Partial<
  Record<
    | "provider"
    | "model"
    | "finishReason"
    | "httpStatus"
    | "inputTokens"
    | "outputTokens"
    | "cacheReadTokens"
    | "cacheWriteTokens",
    unknown
  >
> & { readonly calls?: readonly { readonly name?: unknown; readonly callId?: unknown }[] | undefined };

/** What a model or a framework reported, cut to fit an event: one value out of bounds would lose the whole outcome. */
export function modelDetails(reported: Reported): NonNullable<Event["llm"]> {
  return {
    provider: codeOf(text(reported.provider)),
    model: text(reported.model),
    finishReason: codeOf(text(reported.finishReason)),
    httpStatus: countIn(reported.httpStatus),
    inputTokens: countIn(reported.inputTokens),
    outputTokens: countIn(reported.outputTokens),
    cacheReadTokens: countIn(reported.cacheReadTokens),
    cacheWriteTokens: countIn(reported.cacheWriteTokens),
    // 64 requests of this size stay within an event's bound.
    toolRequests: reported.calls
      ?.slice(0, 64)
      .map(({ name, callId }) => ({ name: text(name)?.slice(0, 100), callId: text(callId)?.slice(0, 100) })),
  };
}

function text(value: unknown): string | undefined {
  return typeof value === "string" ? boundedName(value) : undefined;
}
