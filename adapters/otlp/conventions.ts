// Where each fact lies in a span. The GenAI conventions' name comes first, then older names, and then those of
// Vercel's `ai` (ai.*), OpenInference (llm.*, tool.*, input.*), OpenLLMetry (traceloop.*) and the coding agents.
import type { Event, Kind } from "../../proto/event.js";
import type { Span } from "./spans.js";

// biome-ignore format: a fact to a line
const attributeNames = {
  operation: ["gen_ai.operation.name", "ai.operationId", "openinference.span.kind", "llm.request.type", "traceloop.span.kind"],
  session: ["gen_ai.conversation.id", "session.id", "ai.telemetry.metadata.sessionId", "traceloop.association.properties.session_id"],
  agent: ["gen_ai.agent.name", "ai.telemetry.functionId", "agent.name", "traceloop.workflow.name"],
  service: ["service.name"],
  tool: ["gen_ai.tool.name", "ai.toolCall.name"],
  /** These names are too general to show by themselves that a span is a tool call. */
  toolAlias: ["tool.name", "traceloop.entity.name"],
  toolType: ["gen_ai.tool.type"],
  callId: ["gen_ai.tool.call.id", "gen_ai.tool.call_id", "ai.toolCall.id", "tool.id", "tool_call.id", "gen_ai.response.id", "ai.response.id"],
  input: ["gen_ai.tool.call.arguments", "ai.toolCall.args", "gen_ai.input.messages", "ai.prompt.messages", "ai.prompt", "input.value", "traceloop.entity.input"],
  output: ["gen_ai.tool.call.result", "ai.toolCall.result", "gen_ai.output.messages", "ai.response.text", "output.value", "traceloop.entity.output"],
  provider: ["gen_ai.provider.name", "gen_ai.system", "ai.model.provider", "llm.provider", "llm.system"],
  model: ["gen_ai.request.model", "ai.model.id", "gen_ai.response.model", "llm.request.model_name", "llm.model_name", "embedding.model_name"],
  responseModel: ["gen_ai.response.model", "ai.response.model", "llm.response.model_name", "llm.model_name"],
  inputTokens: ["gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens", "llm.token_count.prompt"],
  outputTokens: ["gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "ai.usage.outputTokens", "ai.usage.completionTokens", "llm.token_count.completion"],
  totalTokens: ["gen_ai.usage.total_tokens", "ai.usage.totalTokens", "llm.token_count.total", "llm.usage.total_tokens"],
  reasoningTokens: ["gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens", "ai.usage.reasoningTokens", "llm.token_count.completion_details.reasoning"],
  cacheReadTokens: ["gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens", "gen_ai.usage.details.cache_read_tokens", "ai.usage.cachedInputTokens", "ai.usage.inputTokenDetails.cacheReadTokens", "llm.token_count.prompt_details.cache_read"],
  cacheWriteTokens: ["gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens", "gen_ai.usage.details.cache_write_tokens", "ai.usage.inputTokenDetails.cacheWriteTokens", "llm.token_count.prompt_details.cache_write"],
  costUsd: ["gen_ai.usage.cost", "llm.cost.total", "cost_usd"],
  finishReason: ["gen_ai.response.finish_reasons", "gen_ai.response.finish_reason", "ai.response.finishReason", "llm.finish_reason", "gen_ai.completion.0.finish_reason"],
  errorType: ["error.type"],
} as const;

export type Ending = Pick<Event, "phase" | "cause">;

type Fact = keyof typeof attributeNames;

const kindOfOperation: readonly [RegExp, Kind][] = [
  [/^(execute_tool|tool_call|tool|ai\.toolCall)$/i, "tool"],
  [/^(chat|(text_)?completion|generate_content|embeddings?|llm|llm_call)$/i, "llm"],
  [/^(chat|text)\.\w*completions$|^ai\.\w+\.do[A-Z]/, "llm"],
  [/^(retrieval|retriever)$/i, "memory"],
];

/** What kind of action a span is, or nothing if it is not about GenAI. */
export function kindOf(span: Span): Kind | undefined {
  const operation = textOf(span, "operation");
  if (operation) return kindOfOperation.find(([pattern]) => pattern.test(operation))?.[1] ?? "other";
  if (textOf(span, "tool")) return "tool";
  return textOf(span, "provider") && textOf(span, "model") ? "llm" : undefined;
}

/** Gemini CLI gives a failed tool's span the status OK. Only the result, which it may leave out or cut short, tells. */
export function geminiEnding(span: Span): Ending | undefined {
  if (textOf(span, "operation") !== "tool_call" || textOf(span, "agent") !== "gemini-cli") return undefined;
  const result = textOf(span, "output") ?? "";
  const status = /^\{"status":"(\w+)"/.exec(result)?.[1];
  if (status === "error" || /[{,]"exitCode":[1-9]/.test(result)) return { phase: "failed", cause: "tool_error" };
  return status === "success"
    ? undefined
    : { phase: "unknown", cause: status === "cancelled" ? status : "outcome_not_reported" };
}

/** Claude Code says how a tool call ended only in a span beneath the call's own. */
export function endingOfParent({ attributes, failed }: Span): Ending | undefined {
  const step = attributes["span.type"];
  if (step === "tool.execution" && failed) return { phase: "failed", cause: "tool_error" };
  return step === "tool.blocked_on_user" && attributes.decision === "reject"
    ? { phase: "denied", cause: "permission_denied" }
    : undefined;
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
