import { BackgroundJob } from "../../infra/background-job.js";
import { report } from "../../infra/report.js";
import { waitFor } from "../../infra/wait.js";
import type { Entry } from "../../proto/entry.js";
import { hasCode, LedgerError, messageOf } from "../../proto/errors.js";
import type { Checkpoint } from "../proofs/checkpoint.js";
import { signedBy } from "../proofs/note.js";
import { foldRecords } from "../state/record.js";
import type { Store } from "../writer/store.js";
import { askWitness } from "./ask.js";
import type { Cosignature } from "./cosignature.js";
import { storedCosignature } from "./gather.js";
import { type WitnessAddress, witnessFold } from "./records.js";
import { readWitnessStates, type WitnessState, writeWitnessStates } from "./state.js";

/** A growing log is cosigned each second. An idle one is asked about too, so that a dead witness shows. */
const millis = { tick: 100, growing: 1000, retry: 3000, idle: 60_000, timeout: 10_000, atStop: 500 };

interface Followed {
  witness: WitnessAddress;
  state: WitnessState;
  askedAt: number;
  asking?: Promise<void> | undefined;
}

/** Has the writer's checkpoints cosigned in the background. No commit ever waits for it. */
export class WitnessRounds {
  readonly #store: Store;
  readonly #witnesses: Map<string, WitnessAddress>;
  readonly #followed = new Map<string, Followed>();
  readonly #requests = new Set<AbortController>();
  readonly #ticking = new BackgroundJob(() => this.#tick(), { restMillis: millis.tick, onError: complain });
  #changed = false;
  #stopped = false;

  constructor(store: Store) {
    this.#store = store;
    this.#witnesses = foldRecords(witnessFold, store.index.reader().records(witnessFold.types));
    const saved = readWitnessStates(store.home);
    this.#follow(saved);
    this.#changed = saved.length + this.#witnesses.size > 0;
    this.#ticking.wake();
  }

  /** Call once the records' commit is signed. */
  add(records: readonly Entry[]): void {
    const ours = records.filter(({ event }) => witnessFold.types.includes(event.record?.type ?? ""));
    for (const entry of ours) witnessFold.evolve(this.#witnesses, entry);
    if (ours.length > 0) this.#follow([]);
    if (ours.length + this.#followed.size > 0) this.#ticking.wake();
  }

  /** Destroys the retired key unless a witness still needs it, and names those that do. */
  releaseRetiredKey(): string[] {
    const { signer } = this.#store;
    const awaited = [...this.#followed.values()].filter(({ state }) => state.logKey !== signer.key.text);
    signer.prune(awaited.length > 0 ? "keep_retired" : "drop_retired");
    return signer.signsTwice ? awaited.map(({ state }) => state.name) : [];
  }

  /** Gives the witnesses that were answering a moment to cosign the last checkpoint. */
  async stop(): Promise<void> {
    await this.#ticking.stop();
    const answering = [...this.#followed.values()].filter(({ state }) => !state.error);
    await waitFor(() => {
      const behind = answering.filter(({ state }) => !state.error && state.size < this.#store.checkpoint.size);
      for (const followed of behind) this.#startAsking(followed);
      return behind.length === 0;
    }, millis.atStop);
    this.#stopped = true;
    for (const request of this.#requests) request.abort();
    await this.#save().catch(complain);
  }

  #follow(saved: readonly WitnessState[]): void {
    for (const key of this.#followed.keys()) if (!this.#witnesses.has(key)) this.#followed.delete(key);
    for (const [key, witness] of this.#witnesses) {
      if (this.#followed.get(key)?.witness === witness) continue;
      const known = this.#followed.get(key)?.state ?? saved.find((state) => state.key === key);
      const fresh = { size: 0, cosignedAt: null, checkpoint: null, logKey: null, error: null };
      const state = { name: witness.verifier.name, key, ...fresh, ...known, url: witness.url };
      this.#followed.set(key, { witness, state, askedAt: Number.NEGATIVE_INFINITY });
    }
    this.#changed = true;
  }

  async #tick(): Promise<void> {
    const { checkpoint, signer } = this.#store;
    for (const followed of this.#followed.values()) {
      const { size, error, logKey } = followed.state;
      const calm = logKey === signer.key.text ? millis.idle : millis.retry;
      const pause = error ? millis.retry : size === checkpoint.size ? calm : millis.growing;
      const leftMillis = followed.askedAt + pause - performance.now();
      if (leftMillis > 0) this.#ticking.wake(leftMillis);
      else this.#startAsking(followed);
    }
    this.releaseRetiredKey();
    await this.#save();
  }

  #startAsking(followed: Followed): void {
    followed.asking ??= this.#ask(followed).finally(() => {
      followed.asking = undefined;
      this.#ticking.wake();
    });
  }

  async #ask(followed: Followed): Promise<void> {
    const { checkpoint } = this.#store;
    const { state } = followed;
    const request = new AbortController();
    const timer = setTimeout(() => request.abort(), millis.timeout);
    this.#requests.add(request);
    followed.askedAt = performance.now();
    try {
      const { cosignature, logKey } = await this.#cosign(followed, checkpoint, request.signal);
      const cosigned = {
        size: checkpoint.size,
        cosignedAt: cosignature.time,
        checkpoint: checkpoint.note + cosignature.line,
      };
      followed.state = { ...state, ...cosigned, logKey, error: null };
    } catch (thrown) {
      const { code, message } = LedgerError.of(thrown);
      // A command may have shown the witness a newer checkpoint meanwhile.
      if (this.#stopped || (code === "rollback" && this.#store.checkpoint.size > checkpoint.size)) return;
      if (code !== state.error?.code) report("warn", "a witness did not cosign", { code, cause: message });
      followed.state = { ...state, error: { code, message, since: state.error?.since ?? new Date().toISOString() } };
    } finally {
      clearTimeout(timer);
      this.#requests.delete(request);
    }
    this.#changed = true;
  }

  /** The protocol cannot say which keys a witness has, so it is first shown the newest key's signature alone. */
  async #cosign(
    { witness, state }: Followed,
    checkpoint: Checkpoint,
    signal: AbortSignal,
  ): Promise<{ cosignature: Cosignature; logKey: string | null }> {
    const { log, signer } = this.#store;
    const { key, signsTwice } = signer;
    const asking = { witness, log, oldSize: state.size, signal };
    const alone = { ...checkpoint, note: signedBy(checkpoint.note, [key]) };
    try {
      return { cosignature: await askWitness({ ...asking, checkpoint: alone }), logKey: key.text };
    } catch (error) {
      if (!signsTwice || !hasCode(error, "untrusted_key")) throw error;
      return { cosignature: await askWitness({ ...asking, checkpoint }), logKey: state.logKey };
    }
  }

  async #save(): Promise<void> {
    if (!this.#changed) return;
    this.#changed = false;
    const followed = [...this.#followed.values()];
    const { checkpoint } = this.#store;
    const lines = followed.map(
      ({ witness, state }) => storedCosignature(state, checkpoint, witness.verifier)?.line ?? "",
    );
    if (lines.some(Boolean)) this.#store.offerCosigned({ ...checkpoint, note: checkpoint.note + lines.join("") });
    await writeWitnessStates(
      this.#store.home,
      followed.map(({ state }) => state),
    );
  }
}

function complain(error: unknown): void {
  report("warn", "cannot keep the witnesses' state", { cause: messageOf(error) });
}
