// Where each fact lies in a span: the GenAI conventions' name first, then older names and those of Vercel's `ai`.
import type { Kind } from "../../proto/event.js";
import type { Span } from "./spans.js";

const attributeNames = {
  operation: ["gen_ai.operation.name", "ai.operationId"],
  session: ["gen_ai.conversation.id", "session.id", "ai.telemetry.metadata.sessionId"],
  agent: ["gen_ai.agent.name", "ai.telemetry.functionId"],
  service: ["service.name"],
  tool: ["gen_ai.tool.name", "ai.toolCall.name"],
  toolType: ["gen_ai.tool.type"],
  callId: ["gen_ai.tool.call.id", "ai.toolCall.id", "gen_ai.response.id"],
  input: ["gen_ai.tool.call.arguments", "ai.toolCall.args", "gen_ai.input.messages", "ai.prompt.messages", "ai.prompt"],
  output: ["gen_ai.tool.call.result", "ai.toolCall.result", "gen_ai.output.messages", "ai.response.text"],
  provider: ["gen_ai.provider.name", "gen_ai.system", "ai.model.provider"],
  model: ["gen_ai.request.model", "ai.model.id", "gen_ai.response.model"],
  responseModel: ["gen_ai.response.model"],
  inputTokens: ["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "ai.usage.inputTokens", "ai.usage.tokens"],
  outputTokens: ["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "ai.usage.outputTokens"],
  cacheReadTokens: ["gen_ai.usage.cache_read.input_tokens", "ai.usage.cachedInputTokens"],
  cacheWriteTokens: ["gen_ai.usage.cache_creation.input_tokens", "ai.usage.inputTokenDetails.cacheWriteTokens"],
  finishReason: ["gen_ai.response.finish_reasons", "gen_ai.response.finish_reason"],
  errorType: ["error.type"],
} as const;

type Fact = keyof typeof attributeNames;

const kindOfOperation: readonly [RegExp, Kind][] = [
  [/^(execute_tool|ai\.toolCall)$/, "tool"],
  [/^(chat|text_completion|generate_content|embeddings)$|^(chat|text)\.\w*completions$|^ai\.\w+\.do[A-Z]/, "llm"],
  [/^retrieval$/, "memory"],
];

/** What kind of action a span is, or nothing if it is not about GenAI. */
export function kindOf(span: Span): Kind | undefined {
  const operation = textOf(span, "operation");
  if (operation) return kindOfOperation.find(([pattern]) => pattern.test(operation))?.[1] ?? "other";
  if (textOf(span, "tool")) return "tool";
  return textOf(span, "provider") && textOf(span, "model") ? "llm" : undefined;
}

export function factOf({ attributes, resource }: Span, fact: Fact): unknown {
  const names: readonly string[] = attributeNames[fact];
  const first = (from: Span["attributes"]): unknown => names.map((name) => from[name]).find((one) => one !== undefined);
  return first(attributes) ?? (fact === "session" || fact === "service" ? first(resource) : undefined);
}

export function textOf(span: Span, fact: Fact): string | undefined {
  const [value] = [factOf(span, fact)].flat();
  return (typeof value === "string" && value !== "") || typeof value === "number" ? String(value) : undefined;
}

export function countOf(span: Span, fact: Fact): number | undefined {
  const count = Number(textOf(span, fact));
  return Number.isSafeInteger(count) && count >= 0 ? count : undefined;
}
