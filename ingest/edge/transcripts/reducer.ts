// Turns a transcript's facts into the events that the log lacks. An import and a running hook give the same ids, so
// whichever comes second adds nothing.
import { LRUCache } from "lru-cache";
import { missedCause } from "../../../ledger/coverage/coverage.js";
import { type DetailRole, type Details, promptCause } from "../../../ledger/details/format.js";
import { derivedId, digestSource, sessionPseudonym } from "../../../ledger/digests.js";
import { type Event, encodeEvent } from "../../../proto/event.js";
import type { SourcedEvent } from "../../../proto/frame.js";
import type { DigestContext } from "../../aep/reduce.js";
import { detailsText } from "../details/bounded.js";
import { commitsIn, describeCall, makesCommits } from "../details/describe.js";
import { type Place, placeOf } from "../details/repository.js";
import type { Pricer } from "../gateway/vendor.js";
import type { Vault } from "../hooks/content.js";
import { outcomeFacts, type RequestFacts, requestFacts } from "../hooks/hook-run.js";
import type { CallFact, EndingFact, Fact, PromptFact, ResultFact, TotalsFact, TranscriptDialect } from "./facts.js";
import type { Known } from "./known.js";
import { ModelCalls } from "./model-calls.js";

export interface ReducerContext extends DigestContext {
  readonly agent: string;
  readonly dialect: TranscriptDialect;
  /** Without it, only tool calls are read, and only as digests. */
  readonly keeping: { readonly vault: Pick<Vault, "store">; readonly price: Pricer } | undefined;
  /** A hook is recording the session. Prompts are left to it, and a call that it missed is a gap. */
  readonly isHooked: boolean;
  known(sessionId: string): Known;
}

/** "known" stands for an event that the log has already, or has from a better source. */
export type Reduced = Event | "known";

/** A hook logs a prompt a moment before or after the client writes it down. */
const promptSlackMicros = 5e6;

export class Reducer {
  readonly #context: ReducerContext;
  readonly #modelCalls: ModelCalls | undefined;
  readonly #open = new Map<unknown, CallFact>();
  /** A fork repeats its parent's lines. */
  readonly #seen = new Set<string>();
  readonly #inputsMatched = new Map<string | undefined, number>();
  /** The hooked actions of calls that have no call id, by the transcript's key for each. */
  readonly #matched = new Map<string, string | undefined>();
  /** The outcomes of imported calls that went on in the background, by call id. */
  readonly #launched = new Map<string, Partial<Event>>();
  readonly #totals = new Map<string, TotalsFact>();
  readonly #pseudonyms = new LRUCache<string, string>({
    max: 16,
    memoMethod: (session) => sessionPseudonym(this.#context.origin, session),
  });
  readonly #places = new LRUCache<string, Place>({ max: 64, memoMethod: (cwd) => placeOf(cwd || undefined) });

  constructor(context: ReducerContext) {
    this.#context = context;
    this.#modelCalls = context.keeping && new ModelCalls(context.agent, context.dialect, context.keeping.price);
  }

  take(fact: Fact): Reduced[] {
    if (fact.type === "call") {
      const replaced = this.#open.get(fact.key);
      this.#open.set(fact.key, fact);
      return replaced && replaced.lineId !== fact.lineId && !this.#context.isHooked ? this.#call(replaced) : [];
    }
    if (fact.type === "result") {
      const call = this.#open.get(fact.key);
      this.#open.delete(fact.key);
      return call ? this.#call(call, fact) : [];
    }
    if (fact.type === "totals") this.#totals.set(this.#sessionOf(fact), fact);
    if (fact.type === "ending") return [this.#settled(this.#sessionOf(fact), fact.callId, fact) ?? []].flat();
    if (fact.type === "prompt") return this.#prompt(fact);
    if (fact.type !== "reply") return [];
    const sessionId = this.#sessionOf(fact);
    const known = this.#context.known(sessionId);
    const events = this.#modelCalls?.listed(fact, sessionId, known) ?? [];
    return this.#isHistory(fact, known) ? [] : events;
  }

  /** At the end of a file, the calls that have no result. If the session is still running, a later import settles them. */
  abandon(): Reduced[] {
    const calls = [...this.#open.values()];
    this.#open.clear();
    return calls.flatMap((call) => this.#call(call));
  }

  /** Once every file is read, the usage that none of them lists. */
  settle(): Event[] {
    const totals = [...this.#totals];
    this.#totals.clear();
    return totals.flatMap(([id, fact]) => this.#modelCalls?.unlisted(fact, id, this.#context.known(id)) ?? []);
  }

  /** The source is the id alone, so that a fork's copy, or a later version's reading, is a repeat. */
  encode(event: Event): SourcedEvent {
    return { bytes: encodeEvent(event), sourceDigest: digestSource(this.#context.digestKey, event.id) };
  }

  #prompt(fact: PromptFact): Reduced[] {
    const { agent, keeping, isHooked, dialect } = this.#context;
    if (!keeping || isHooked) return [];
    const { lineId, timeMicros = 0 } = fact;
    const sessionId = this.#sessionOf(fact);
    const known = this.#context.known(sessionId);
    const id = derivedId("evt", agent, "prompt", lineId ?? sessionId, timeMicros);
    if (this.#isRepeat(id) || known.eventIds.has(id) || timeMicros + promptSlackMicros >= known.promptsFromMicros)
      return ["known"];
    const event = { id, kind: "session", phase: "note", cause: promptCause, sessionId, timeMicros } as const;
    return [
      this.#with({ ...event, adapter: dialect.provider }, "prompt", () => ({
        prompt: fact.text,
        ...this.#placeOf(fact),
      })),
    ];
  }

  #call(call: CallFact, result?: ResultFact): Reduced[] {
    const context = this.#context;
    const { agent, isHooked } = context;
    const { use, lineId, timeMicros } = call;
    const sessionId = this.#sessionOf(call);
    const known = context.known(sessionId);
    const facts = requestFacts(use, context, sessionId);
    const { callId = "", name } = facts;
    // The first release made an id that a fork's copy does not share.
    const sessionsOwn = derivedId("act", agent, sessionId, callId, lineId ?? "");
    const isShared = lineId !== undefined && !known.eventIds.has(`${sessionsOwn}.requested`);
    const actionId = isShared ? derivedId("act", agent, callId, lineId, timeMicros ?? 0) : sessionsOwn;
    const outcomeId = `${actionId}.${result ? "result" : "unreported"}`;
    const isRepeat = lineId !== undefined && this.#isRepeat(outcomeId);
    if (isRepeat || this.#isHistory(call, known) || (isHooked && result?.isUnhooked)) return ["known", "known"];
    const handle = callId || String(call.key);
    if (known.hookedCalls.has(callId) || this.#matchesInput(facts, handle, known))
      return ["known", (result && this.#settled(sessionId, handle, result)) ?? "known"];

    const shared = {
      kind: "tool",
      actionId,
      sessionId,
      callId: facts.callId,
      name,
      adapter: context.dialect.provider,
    } as const;
    const request = (): Event => {
      const cause = isHooked ? missedCause : undefined;
      const event = {
        ...shared,
        ...facts,
        id: `${actionId}.requested`,
        phase: "requested",
        timeMicros,
        cause,
      } as const;
      return this.#with(event, "details", () => describeCall(use, this.#placeOf(call)));
    };
    const outcome = (): Event => {
      if (!result) return { ...shared, id: outcomeId, phase: "unknown", cause: "no_result", timeMicros };
      const { output, launchedId } = result;
      const event = {
        ...shared,
        id: outcomeId,
        timeMicros: result.timeMicros,
        ...outcomeFacts(result.outcome, output, context, shared),
      };
      const commits = makesCommits(use) ? commitsIn(output) : [];
      const isTelling = commits.length > 0 || launchedId;
      return isTelling ? this.#with(event, "details", () => ({ ...this.#placeOf(call), commits, launchedId })) : event;
    };
    if (result?.outcome.cause === "background") this.#launched.set(handle, { ...shared, cause: "background" });
    const isRequested = this.#isRepeat(actionId) || known.eventIds.has(`${actionId}.requested`);
    return [isRequested ? "known" : request(), known.eventIds.has(outcomeId) ? "known" : outcome()];
  }

  /**
   * Codex tells its hooks no exit code, and no hook hears how background work ends. The transcript has both, which
   * settles such a call on the client's word.
   */
  #settled(sessionId: string, handle: string, { outcome, timeMicros }: ResultFact | EndingFact): Event | undefined {
    const known = this.#context.known(sessionId);
    const hooked = known.hookedCalls.get(handle) ?? known.hookedActions.get(this.#matched.get(handle));
    const { agent = this.#context.agent, event = this.#launched.get(handle) } = hooked ?? {};
    const isOpen = event?.cause === "no_exit_code" || event?.cause === "background";
    if (!event || !isOpen || !this.#context.keeping || agent !== this.#context.agent || outcome.phase === "unknown")
      return undefined;
    const { actionId, callId, name, adapter } = event;
    const id = `${actionId}.settled`;
    if (known.eventIds.has(id) || this.#isRepeat(id)) return undefined;
    const facts = outcomeFacts(outcome, undefined, this.#context, event);
    return { id, kind: "tool", actionId, sessionId: event.sessionId, callId, name, adapter, timeMicros, ...facts };
  }

  #matchesInput({ callId, inputDigest }: RequestFacts, handle: string, known: Known): boolean {
    const matched = this.#inputsMatched.get(inputDigest) ?? 0;
    const actionIds = known.hookedInputs.get(inputDigest) ?? [];
    if (callId || matched >= actionIds.length) return false;
    this.#matched.set(handle, actionIds[matched]);
    this.#inputsMatched.set(inputDigest, matched + 1);
    return true;
  }

  /** What a conversation held before a hook took it up is left to an import. */
  #isHistory({ timeMicros = 0 }: Pick<CallFact, "timeMicros">, known: Known): boolean {
    return this.#context.isHooked && timeMicros < known.resumedAtMicros;
  }

  #isRepeat(id: string): boolean {
    return this.#seen.size === this.#seen.add(id).size;
  }

  #with(event: Event, role: DetailRole, details: () => Details): Event {
    const owner = { actionId: event.actionId ?? "", sessionId: event.sessionId };
    const content = this.#context.keeping?.vault.store(owner, role, detailsText(details()));
    return content ? { ...event, content: [content] } : event;
  }

  /** The repository may have moved on since, so only the transcript can name the branch. */
  #placeOf({ cwd, branch }: PromptFact | CallFact): Place {
    return { ...this.#places.memo(cwd ?? ""), branch };
  }

  #sessionOf({ session }: Pick<CallFact, "session">): string {
    return this.#pseudonyms.memo(session);
  }
}
