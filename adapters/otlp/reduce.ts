import { type Candidate, refuseFuture } from "../../ingest/admission.js";
import type { DigestContext } from "../../ingest/aep/reduce.js";
import { digestSource, digestValue, sessionPseudonym } from "../../ledger/digests.js";
import { canonicalJson } from "../../proto/canonical-json.js";
import { LedgerError } from "../../proto/errors.js";
import { boundedName, type Event, encodeEvent, type Kind } from "../../proto/event.js";
import { refused } from "../../proto/receipt.js";
import { codeOf } from "../sdk/facts.js";
import { openAiSteps } from "../vendors/compatible-usage.js";
import { tokensOf } from "../vendors/usage.js";
import type { Children } from "./children.js";
import { countOf, type Ending, factOf, geminiEnding, kindOf, textOf } from "./conventions.js";
import type { Span } from "./spans.js";

export interface OtlpContext extends DigestContext {
  readonly agent: string;
  readonly children: Children;
}

/** For each GenAI span, by start time: its request and outcome, or its one refusal. Other spans are left out. */
export function reduceSpans(spans: readonly Span[], context: OtlpContext): { span: Span; candidates: Candidate[] }[] {
  const { agent, children, digestKey } = context;
  children.learn(agent, spans);
  return spans
    .toSorted((left, right) => (left.startMicros ?? 0) - (right.startMicros ?? 0))
    .flatMap((span) => {
      const kind = kindOf(span);
      if (!kind) return [];
      try {
        // A retry is a repeat even if the span has been found to be a wrapper since.
        const sourceDigest = digestSource(digestKey, canonicalJson(span));
        const events = eventsOf(span, kind === "llm" && children.isWrapper(agent, span) ? "other" : kind, context);
        return { span, candidates: events.map((event): Candidate => ({ bytes: encodeEvent(event), sourceDigest })) };
      } catch (error) {
        return { span, candidates: [refused(error)] };
      }
    });
}

function eventsOf(span: Span, kind: Kind, context: OtlpContext): Event[] {
  const { origin, digestKey } = context;
  const { traceId, spanId, parentSpanId, startMicros, endMicros } = span;
  if (!traceId || !spanId)
    throw new LedgerError("event_invalid", "a span lacks a valid trace id or span id. Check the exporter.");
  refuseFuture(Math.max(startMicros ?? 0, endMicros ?? 0), Date.now());
  const name = (fact: Parameters<typeof textOf>[1]): string | undefined =>
    boundedName(textOf(span, fact) ?? "") || undefined;
  const actionId = `otlp:${traceId}:${spanId}`;
  const isCall = kind === "tool" || kind === "llm";
  const shared = {
    kind,
    actionId,
    parentActionId: parentSpanId && `otlp:${traceId}:${parentSpanId}`,
    callId: isCall ? name("callId") : undefined,
    sessionId: sessionPseudonym(origin, textOf(span, "session") ?? traceId),
    // A span's own name is free text, and may hold content.
    name:
      (isCall ? (kind === "tool" ? (name("tool") ?? name("toolAlias")) : name("model")) : name("agent")) ??
      name("operation"),
    adapter: "otlp",
    claimedAgent: name("agent") ?? name("service"),
    tool: kind === "tool" ? { type: codeOf(textOf(span, "toolType")) } : undefined,
    llm:
      kind === "llm"
        ? { provider: codeOf(textOf(span, "provider")?.split(/\.(chat|responses)$/)[0]), model: name("model") }
        : undefined,
  };
  const [input, output] = (["input", "output"] as const).map((fact) => {
    const value = factOf(span, fact);
    return value === undefined ? undefined : digestValue(digestKey, shared, parsed(value));
  });
  const request = { timeMicros: startMicros, inputDigest: input?.digest, inputBytes: input?.bytes };
  const outcome = {
    timeMicros: endMicros,
    outputDigest: output?.digest,
    outputBytes: output?.bytes,
    durationMs: startMicros && endMicros ? Math.max(0, endMicros - startMicros) / 1000 : undefined,
    // An agent's span repeats its children's totals, so only a model call's counts are kept.
    llm: shared.llm && { ...shared.llm, model: name("responseModel") ?? shared.llm.model, ...usageOf(span) },
  };
  return [
    { id: `${actionId}.start`, phase: "requested", ...shared, ...request },
    { id: `${actionId}.end`, ...shared, ...outcome, ...endingOf(span, context) },
  ];
}

function endingOf(span: Span, { agent, children }: OtlpContext): Ending {
  const errorType = textOf(span, "errorType");
  if (span.failed || errorType !== undefined)
    return { phase: "failed", cause: classOf(errorType ?? span.exceptionType) };
  return children.endingOf(agent, span) ?? geminiEnding(span) ?? { phase: span.endMicros ? "completed" : "unknown" };
}

/** Instrumentations pass on each vendor's habit of counting cached or reasoning tokens apart, so one rule reads both. */
function usageOf(span: Span): Event["llm"] {
  const steps = openAiSteps({
    input_tokens: countOf(span, "inputTokens"),
    output_tokens: countOf(span, "outputTokens"),
    total_tokens: countOf(span, "totalTokens"),
    reasoning_tokens: countOf(span, "reasoningTokens"),
    cache_read_input_tokens: countOf(span, "cacheReadTokens"),
    cache_creation_input_tokens: countOf(span, "cacheWriteTokens"),
  });
  const cost = Number(textOf(span, "costUsd"));
  return {
    ...tokensOf(steps),
    costUsd: Number.isFinite(cost) && cost >= 0 ? cost : undefined,
    finishReason: codeOf(textOf(span, "finishReason")),
  };
}

/** Some libraries put the error's message here, so anything but a bare name is dropped. */
function classOf(type: unknown): string {
  return (typeof type === "string" && /^[\w.]{1,100}$/.test(type) && codeOf(type)) || "error";
}

/** Arguments travel as JSON text. Digesting the value gives what an SDK would give for the same call. */
function parsed(value: unknown): unknown {
  try {
    return typeof value === "string" ? JSON.parse(value) : value;
  } catch {
    return value;
  }
}
