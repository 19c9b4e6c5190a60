// At the end of each turn, reads the client's transcript for its model calls, and for tool calls that the hook missed.
// These get the trust level `imported`, because only the client vouches for them.
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { LRUCache } from "lru-cache";
import { listIfPresent } from "../../../infra/files.js";
import { report } from "../../../infra/report.js";
import type { TranscriptFault } from "../../../ledger/details/completeness.js";
import { derivedId } from "../../../ledger/digests.js";
import { LedgerError } from "../../../proto/errors.js";
import { type Event, nowMicros } from "../../../proto/event.js";
import { candidateOf, isRefused } from "../../admission.js";
import type { Vault } from "../hooks/content.js";
import type { Attribution } from "../hooks/guests.js";
import type { HookHost } from "../hooks/host.js";
import type { Transcript } from "../hooks/provider.js";
import type { Fact, TranscriptDialect, TranscriptSources } from "./facts.js";
import { type Known, knownOf, recallKnown } from "./known.js";
import { Reducer } from "./reducer.js";
import { Tail } from "./tail.js";

type Ending = { readonly sessionId?: string | undefined; readonly steps: readonly { readonly type: string }[] };
type Host = Pick<HookHost, "origin" | "digestKey" | "keep" | "recall" | "vault">;

/** A client may write a turn's last lines just after its hook has run. */
const lagMillis = 1000;
const eventsInFrame = 256;

/**
 * Read positions are kept in memory only. After a restart it reads from the start, and skips what the log already has.
 */
export class TranscriptFollower {
  readonly #host: Host;
  readonly #sources: TranscriptSources;
  readonly #sessions = new LRUCache<string, FollowedSession>({ max: 32 });

  constructor(host: Host, sources: TranscriptSources) {
    this.#host = host;
    this.#sources = sources;
  }

  /** Resolves once all that the transcript has now is logged. It never rejects. */
  follow(terms: Attribution, { sessionId = "", steps }: Ending, transcript: Transcript): Promise<void> {
    const isOver = steps.some(({ type }) => type === "session_ended");
    const [dialect, { vault }] = [this.#sources.dialects[terms.provider], this.#host];
    if (!dialect || !vault) return Promise.resolve();
    const key = `${terms.agent} ${sessionId} ${transcript.path}`;
    const followed =
      this.#sessions.get(key) ??
      new FollowedSession(this.#host, vault, this.#sources, dialect, terms, sessionId, transcript);
    this.#sessions.set(key, followed);
    if (transcript.lines) return followed.take(transcript.lines);
    void sleep(lagMillis, undefined, { ref: false }).then(() => followed.catchUp(isOver ? "over" : "settled"));
    return followed.catchUp(isOver ? "over" : "early");
  }
}

/** `early` is just as a turn ends, `settled` a moment later, and `over` at the end of the session. */
type Moment = "early" | "settled" | "over";

class FollowedSession {
  readonly #host: Host;
  readonly #vault: Vault;
  readonly #sources: TranscriptSources;
  readonly #terms: Attribution;
  readonly #sessionId: string;
  readonly #transcript: Transcript;
  readonly #dialect: TranscriptDialect;
  readonly #newReducer: () => Reducer;
  readonly #tails = new Map<string, Tail>();
  #reducer: Reducer;
  #known: Known = knownOf([]);
  #hasReplies = false;
  /** Lines that came in payloads, until their facts are logged. */
  #given: Record<string, unknown>[] = [];
  #turn: Promise<void> = Promise.resolve();

  constructor(
    host: Host,
    vault: Vault,
    sources: TranscriptSources,
    dialect: TranscriptDialect,
    terms: Attribution,
    sessionId: string,
    transcript: Transcript,
  ) {
    this.#host = host;
    this.#vault = vault;
    this.#sources = sources;
    this.#terms = terms;
    this.#sessionId = sessionId;
    this.#transcript = transcript;
    this.#dialect = dialect;
    const { agent } = terms;
    const keys = { origin: host.origin, digestKey: host.digestKey(agent) };
    const keeping = { vault, price: sources.price };
    this.#newReducer = () =>
      new Reducer({ ...keys, agent, dialect, keeping, isHooked: true, known: () => this.#known });
    this.#reducer = this.#newReducer();
  }

  take(lines: readonly Record<string, unknown>[]): Promise<void> {
    this.#given.push(...lines);
    return this.catchUp("early");
  }

  catchUp(moment: Moment): Promise<void> {
    this.#turn = this.#turn
      .then(() => this.#catchUp(moment))
      .catch((error: unknown) => {
        // An error's text could quote the path. The next turn starts again from the top.
        report("warn", "a transcript's facts must wait", { cause: LedgerError.of(error).code });
        this.#tails.clear();
        this.#reducer = this.#newReducer();
      });
    return this.#turn;
  }

  async #catchUp(moment: Moment): Promise<void> {
    const { path, session } = this.#transcript;
    const given = [...this.#given];
    const own = path
      ? await this.#read(path, moment === "over")
      : given.flatMap((line) => this.#dialect.parser(path).read(line));
    const folder = own && this.#dialect.subagentFolder(path, session);
    const facts = own ?? [];
    for (const name of folder ? listIfPresent(folder).filter((one) => one.endsWith(".jsonl")) : [])
      for (const fact of (await this.#read(join(folder ?? "", name), moment === "over")) ?? []) facts.push(fact);
    this.#hasReplies ||= facts.some(({ type }) => type === "reply");
    const isSound = this.#hasReplies && ![...this.#tails.values()].some(({ isDamaged }) => isDamaged);
    if (facts.length === 0 && (isSound || moment === "early")) return;

    await this.#sources.gatewayCaughtUp?.();
    // Recall the session after reading the transcript, so that it includes every call that the transcript has a result
    // for.
    this.#known = recallKnown(this.#sessionId, this.#host.recall);
    const reduced = facts
      .filter((fact) => !("session" in fact) || fact.session === session)
      .flatMap((fact) => this.#reducer.take(fact));
    const notes = moment === "early" ? [] : this.#faultsOf(own !== undefined).map((fault) => this.#noteOf(fault));
    const events = [...reduced, ...this.#reducer.settle(), ...notes].flatMap((event) => {
      const candidate =
        event === "known" || this.#known.eventIds.has(event.id)
          ? undefined
          : candidateOf(() => this.#reducer.encode(event));
      return candidate && !isRefused(candidate) ? candidate : [];
    });
    await this.#vault.sync();
    const { agent, leaseId } = this.#terms;
    for (let start = 0; start < events.length; start += eventsInFrame)
      await this.#host.keep({ agent, leaseId, channel: "import" }, events.slice(start, start + eventsInFrame));
    this.#given = this.#given.slice(given.length);
  }

  /** Nothing if the file cannot be opened. */
  #read(path: string, isOver: boolean): Promise<Fact[] | undefined> {
    const tail = this.#tails.get(path) ?? new Tail(path, this.#dialect.parser(path));
    this.#tails.set(path, tail);
    return tail.read(isOver).catch(() => undefined);
  }

  #faultsOf(isPresent: boolean): TranscriptFault[] {
    const { hookedCalls, hookedInputs, promptsFromMicros } = this.#known;
    const hasCalls = hookedCalls.size + hookedInputs.size > 0;
    // A client writes no transcript for a session in which nothing was asked.
    if (!isPresent) return hasCalls || Number.isFinite(promptsFromMicros) ? ["transcript_missing"] : [];
    if ([...this.#tails.values()].some(({ isDamaged }) => isDamaged)) return ["transcript_damaged"];
    // Each tool call was asked for in a model's reply.
    return hasCalls && !this.#hasReplies ? ["transcript_unrecognized"] : [];
  }

  #noteOf(cause: TranscriptFault): Event {
    const [sessionId, { agent, provider: adapter }] = [this.#sessionId, this.#terms];
    const id = derivedId("evt", agent, sessionId, cause);
    return { id, kind: "session", phase: "note", cause, sessionId, adapter, timeMicros: nowMicros() };
  }
}
