import { Recent } from "../../infra/recent.js";
import { countOf, kindOf } from "./conventions.js";
import type { Span } from "./spans.js";

/**
 * Finds the model spans that only wrap another, as when a framework and its vendor's client both
 * report one call. A child ends first, so it may come in an earlier batch than its parent.
 */
export class Wrappers {
  readonly #known = new Recent<string, true>(50_000);

  learn(agent: string, spans: readonly Span[]): void {
    const byId = new Map(spans.map((span) => [keyOf(agent, span, span.spanId), span]));
    for (const span of spans) {
      const counts = kindOf(span) === "llm" && countOf(span, "inputTokens") !== undefined;
      // A tool or an agent makes calls of its own, so the climb stops there.
      for (let inner = counts || this.has(agent, span) ? span : undefined; inner?.parentSpanId; ) {
        const key = keyOf(agent, inner, inner.parentSpanId);
        if ((kindOf(inner) ?? "llm") !== "llm" || this.#known.get(key)) break;
        this.#known.set(key, true);
        inner = byId.get(key);
      }
    }
  }

  has(agent: string, span: Span): boolean {
    return this.#known.get(keyOf(agent, span, span.spanId)) === true;
  }
}

function keyOf(agent: string, { traceId }: Span, spanId: string | undefined): string {
  return `${agent} ${traceId} ${spanId}`;
}
