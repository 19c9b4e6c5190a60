// A transcript's model calls as events, and the usage that only the client's totals show.
import { derivedId } from "../../../ledger/digests.js";
import { boundedName, type Event } from "../../../proto/event.js";
import { emptyReply, type Pricer, type Reply, type Tokens } from "../gateway/vendor.js";
import type { ReplyFact, TotalsFact, TranscriptDialect } from "./facts.js";
import { type Known, replyKey, unlistedCause } from "./known.js";

const counts = ["inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens"] as const;

export class ModelCalls {
  readonly #agent: string;
  readonly #dialect: TranscriptDialect;
  readonly #price: Pricer;
  /** A fork repeats its parent's calls. */
  readonly #seen = new Set<string>();
  /** The tokens of every call that was read, by session and then by model. */
  readonly #listed = new Map<string, Map<string, Tokens>>();

  constructor(agent: string, dialect: TranscriptDialect, price: Pricer) {
    this.#agent = agent;
    this.#dialect = dialect;
    this.#price = price;
  }

  /** Nothing for a call that was read before, or that the log has. */
  listed(fact: ReplyFact, sessionId: string, known: Known): Event[] {
    const { reply, lineId, timeMicros, startMicros } = fact;
    const actionId = derivedId("act", this.#agent, "reply", lineId ?? sessionId, reply.id ?? "", timeMicros ?? 0);
    if (this.#seen.has(actionId)) return [];
    this.#seen.add(actionId);
    const models = this.#listed.get(sessionId) ?? new Map<string, Tokens>();
    const model = reply.model ?? "";
    this.#listed.set(sessionId, models.set(model, sum([models.get(model) ?? {}, reply.tokens])));
    const events = this.#events({ actionId, sessionId, timeMicros }, reply, startMicros, fact.vendor);
    return known.replies.has(replyKey(events[1] ?? {})) || isRouted(fact, known) ? [] : events;
  }

  /** A client also calls models for titles and summaries, and lists none of that. Call this once all is read. */
  unlisted({ tokens, timeMicros }: TotalsFact, sessionId: string, known: Known): Event[] {
    const listed = this.#listed.get(sessionId) ?? new Map<string, Tokens>();
    const total = sum([...tokens.values()]);
    // The totals may spell a model another way, so only the sums over all models are compared.
    const rest = sum([total], [...listed.values(), ...known.unlisted]);
    if (known.routed.size > 0 || !rest.inputTokens || counts.some((count) => (rest[count] ?? 0) < 0)) return [];
    const excess = (model: string): number =>
      (tokens.get(model)?.inputTokens ?? 0) - (listed.get(model)?.inputTokens ?? 0);
    const [model] = [...tokens.keys()].sort(
      (left, right) =>
        Math.abs(excess(left) - (rest.inputTokens ?? 0)) - Math.abs(excess(right) - (rest.inputTokens ?? 0)),
    );
    const actionId = derivedId("act", this.#agent, "unlisted", sessionId, total.inputTokens ?? 0);
    return this.#events(
      { actionId, sessionId, timeMicros, cause: unlistedCause },
      { ...emptyReply(), model, tokens: rest },
    );
  }

  #events(
    facts: Partial<Event>,
    reply: Reply,
    startMicros = facts.timeMicros,
    provider = this.#dialect.vendor,
  ): Event[] {
    const { provider: adapter } = this.#dialect;
    const model = reply.model && boundedName(reply.model).toWellFormed();
    const shared = { ...facts, kind: "llm", name: model, adapter } as const;
    const costUsd = this.#price(provider, "", model ?? "", reply);
    return [
      {
        ...shared,
        id: `${facts.actionId}.requested`,
        phase: "requested",
        timeMicros: startMicros,
        llm: { provider, model },
      },
      {
        ...shared,
        id: `${facts.actionId}.completed`,
        phase: "completed",
        callId: reply.id && boundedName(reply.id).toWellFormed(),
        llm: { provider, model, ...reply.tokens, costUsd },
      },
    ];
  }
}

/** If either side has no reply id, we match by time: the gateway has the call if it took a request at that moment. */
function isRouted({ reply, timeMicros = 0, startMicros = timeMicros }: ReplyFact, { routed }: Known): boolean {
  for (const { replyId, timeMicros: askedAt } of routed.values())
    if (replyId && reply.id ? replyId === reply.id : startMicros - 1e6 <= askedAt && askedAt <= timeMicros) return true;
  return false;
}

function sum(added: readonly Tokens[], taken: readonly Tokens[] = []): Tokens {
  const of = (all: readonly Tokens[], count: keyof Tokens): number =>
    all.reduce((total, one) => total + (one[count] ?? 0), 0);
  return Object.fromEntries(counts.map((count) => [count, of(added, count) - of(taken, count)]));
}
