import { LRUCache } from "lru-cache";
import { countOf, type Ending, endingOfParent, kindOf } from "./conventions.js";
import type { Span } from "./spans.js";

/** With `max` in place of `maxSize`, the cache would allocate room for every span as the service starts. */
const remembered = { maxSize: 50_000, sizeCalculation: () => 1 };

/** What spans tell about their parents. A child ends first, so it may come in an earlier batch than its parent. */
export class Children {
  readonly #wrappers = new LRUCache<string, true>(remembered);
  readonly #endings = new LRUCache<string, Ending>(remembered);

  learn(agent: string, spans: readonly Span[]): void {
    const byId = new Map(spans.map((span) => [keyOf(agent, span, span.spanId), span]));
    for (const span of spans) {
      const ending = endingOfParent(span);
      if (ending) this.#endings.set(keyOf(agent, span, span.parentSpanId), ending);
      const counts = kindOf(span) === "llm" && countOf(span, "inputTokens") !== undefined;
      // A tool or an agent makes calls of its own, so the climb stops there.
      for (let inner = counts || this.isWrapper(agent, span) ? span : undefined; inner?.parentSpanId; ) {
        const key = keyOf(agent, inner, inner.parentSpanId);
        if ((kindOf(inner) ?? "llm") !== "llm" || this.#wrappers.get(key)) break;
        this.#wrappers.set(key, true);
        inner = byId.get(key);
      }
    }
  }

  endingOf(agent: string, span: Span): Ending | undefined {
    return this.#endings.get(keyOf(agent, span, span.spanId));
  }

  /** Whether a model span only wraps another, as when a framework and its vendor's client both report one call. */
  isWrapper(agent: string, span: Span): boolean {
    return this.#wrappers.get(keyOf(agent, span, span.spanId)) === true;
  }
}

function keyOf(agent: string, { traceId }: Span, spanId: string | undefined): string {
  return `${agent} ${traceId} ${spanId}`;
}
