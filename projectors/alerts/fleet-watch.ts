// Reads the log as it grows, and raises the alerts that no edge could.
import { setImmediate as breathe } from "node:timers/promises";
import type { Home } from "../../infra/home.js";
import { alertEvent } from "../../ledger/alerts/alert.js";
import { ledgerDetections, type Tuning } from "../../ledger/alerts/catalog.js";
import { Folding } from "../../ledger/alerts/folding.js";
import { missedCause } from "../../ledger/coverage/coverage.js";
import { derivedId } from "../../ledger/digests.js";
import { alertFreezeEvent } from "../../ledger/state/freezes.js";
import { ledgerAttestation } from "../../ledger/state/record.js";
import { readWitnessStates } from "../../ledger/witness/state.js";
import type { Attestation, Entry } from "../../proto/entry.js";
import type { Event } from "../../proto/event.js";
import { ledgerAgent } from "../../proto/ids.js";
import type { Feed } from "../feed.js";
import { subjectOf } from "../subject.js";
import { CostSpikes } from "./cost-spike.js";
import { CoverageGaps } from "./coverage-gaps.js";
import { readCursor, writeCursor } from "./cursor.js";
import { entryRules } from "./entry-rules.js";
import type { Raising } from "./raising.js";

export interface Raised {
  readonly notes: readonly Event[];
  readonly freezes: readonly Event[];
}

/** What the sealed policy says. The rule engine lives with the gate, so it is handed in. */
export interface PolicyRules {
  readonly tuning: Readonly<Record<string, Tuning>>;
  /** The policy has rules of its own for the calls that SDKs and proxies report. */
  readonly judgesRequests: boolean;
  judge(entry: Entry, folding: Folding): Promise<Raised>;
  /** Saves what judging has remembered. */
  save(): void;
}

export interface FleetWatchHost {
  readonly home: Home;
  readonly feed: Feed;
  /** A secret that every node of the ledger shares. */
  readonly salt: string;
  policyRules(): Promise<PolicyRules>;
  /** Rejects only if it is worth trying again. */
  log(from: Attestation, event: Event): Promise<void>;
  onRecord(type: string): void;
}

/** At a start, this much of the log is read again, to learn the recent costs. */
const lookBack = 10_000;
/** If no cursor was saved, as after an upgrade, entries older than this raise no alert. */
const freshMillis = 3_600_000;
const entriesAtOnce = 2000;
const saveEveryMillis = 5000;

/** The subjects of the entries that a rule may need. Decoding costs more than the rules do, so the rest are not decoded. */
const telling = /\.(note|denied|(llm|process)\.(completed|failed|unknown))$/;
const missed = Buffer.from(missedCause);

export class FleetWatch {
  readonly #host: FleetWatchHost;
  readonly #folding: Folding;
  readonly #costs = new CostSpikes();
  readonly #gaps: CoverageGaps;
  readonly #cursor: number | undefined;
  readonly #unlogged: [Attestation, Event][] = [];
  readonly #toldOfWitness = new Set<string>();
  #rules: PolicyRules | undefined;
  #next: number;
  #saved = { index: -1, at: 0 };

  constructor(host: FleetWatchHost) {
    const { checkpoint } = host.feed.current();
    this.#host = host;
    this.#folding = new Folding(host.salt);
    this.#gaps = new CoverageGaps(host.home);
    this.#cursor = readCursor(host.home, checkpoint);
    this.#next = Math.max(0, (this.#cursor ?? checkpoint.size) - lookBack);
  }

  /** Reads the new entries. It returns the time at which it has more to do, even if the log does not grow. */
  async catchUp(stopping: AbortSignal): Promise<number> {
    await this.#flush();
    const { log, checkpoint } = this.#host.feed.current();
    for (; this.#next < checkpoint.size && !stopping.aborted; this.#next += 1) {
      if (this.#next % entriesAtOnce === 0) await breathe();
      this.#rules ??= await this.#host.policyRules();
      const leaf = log.leaf(this.#next);
      const subject = subjectOf(leaf, this.#next);
      const isWanted = subject.endsWith(".requested")
        ? this.#rules.judgesRequests || Buffer.from(leaf.buffer, leaf.byteOffset, leaf.length).includes(missed)
        : telling.test(subject);
      if (isWanted) await this.#see(log.entry(this.#next), this.#rules);
    }
    this.#rules?.save();
    await this.#gaps.settle((raising) => this.#raise(raising));
    if (Date.now() - this.#saved.at > saveEveryMillis) await this.save();
    const isSaved = this.#readUpTo === this.#saved.index;
    return Math.min(this.#gaps.dueAt, isSaved ? Number.POSITIVE_INFINITY : this.#saved.at + saveEveryMillis);
  }

  /** A witness's refusal is not an entry of the log, so it is read from keys/witnesses.json. */
  async checkWitnesses(): Promise<void> {
    for (const { key, error } of readWitnessStates(this.#host.home)) {
      if (error?.code !== "tampered" && error?.code !== "rollback") continue;
      const occasion = derivedId("at", key, error.since);
      if (this.#toldOfWitness.has(occasion)) continue;
      const when = { occasion, atMicros: Date.parse(error.since) * 1000 };
      await this.#raise({ rule: "witness-disagrees", agent: ledgerAgent, subject: key, actionIds: [], ...when });
      this.#toldOfWitness.add(occasion);
    }
  }

  /** Every entry before this one has been dealt with. */
  get #readUpTo(): number {
    return Math.max(this.#cursor ?? 0, Math.min(this.#next, this.#gaps.oldestIndex));
  }

  async save(): Promise<void> {
    const index = this.#readUpTo;
    if (index === this.#saved.index || this.#unlogged.length > 0) return;
    this.#saved = { index, at: Date.now() };
    await writeCursor(this.#host.home, this.#host.feed.current().checkpoint.origin, index);
  }

  async #see(entry: Entry, rules: PolicyRules): Promise<void> {
    const spikes = this.#costs.see(entry, rules.tuning["cost-spike"]);
    const isOld = this.#cursor === undefined && Date.now() - entry.recordedAtMicros / 1000 > freshMillis;
    if (isOld || entry.index < (this.#cursor ?? 0)) return;
    const type = entry.event.record?.type;
    if (type) this.#host.onRecord(type);
    if (type === "policy") this.#rules = undefined;
    this.#gaps.see(entry);
    if (entry.event.phase === "note") {
      for (const rule of entryRules)
        for (const raising of await rule(entry, this.#host.home)) await this.#raise(raising);
    } else await this.#log(entry, await rules.judge(entry, this.#folding));
    for (const raising of spikes) await this.#raise(raising);
  }

  async #raise(raising: Raising): Promise<void> {
    const { rule, agent, machine, occasion, atMicros, sessionId, actionIds } = raising;
    this.#rules ??= await this.#host.policyRules();
    const usual = ledgerDetections[rule];
    const { off, severity = usual.severity, freeze } = this.#rules.tuning[rule] ?? {};
    const id = !off && this.#folding.idFor({ ...raising, machine }, atMicros / 1000);
    if (!id) return;
    const note = { id, rule, severity, explanation: usual.explanation, actionIds };
    await this.#log(raising, {
      notes: [alertEvent(note, occasion, { sessionId, timeMicros: atMicros })],
      freezes: freeze ? [alertFreezeEvent({ agent, machine, rule }, atMicros / 1000, freeze)] : [],
    });
  }

  #log(
    { agent, machine, person }: Pick<Entry, "agent" | "machine" | "person">,
    { notes, freezes }: Raised,
  ): Promise<void> {
    for (const note of notes) this.#unlogged.push([{ agent, channel: "ledger", machine, person }, note]);
    // A freeze's id is derived from its alert's. Reading the same entry again is then a repeat, and cannot renew a lifted freeze.
    for (const [place, freeze] of (notes[0] ? freezes : []).entries())
      this.#unlogged.push([ledgerAttestation, { ...freeze, id: derivedId("rec", notes[0]?.id ?? "", place) }]);
    return this.#flush();
  }

  async #flush(): Promise<void> {
    for (let next = this.#unlogged[0]; next; next = this.#unlogged[0]) {
      await this.#host.log(...next);
      this.#unlogged.shift();
    }
  }
}
