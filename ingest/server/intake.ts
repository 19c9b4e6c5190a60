import type { Attestation } from "../../proto/entry.js";
import { encodeEvent } from "../../proto/event.js";
import { frameLength, type SourcedEvent } from "../../proto/frame.js";
import { newId } from "../../proto/ids.js";
import { type Result, refused } from "../../proto/receipt.js";
import { admit, type Candidate, candidateOf, isRefused } from "../admission.js";
import type { Courier, ProvedReceipt } from "./courier.js";

/** The one door to the writer. Every route, gate and spool inside the ingest service submits through it. */
export class Intake {
  readonly #courier: Courier;
  /** Hears how each submission ended, for the metrics. */
  onSubmitted: ((from: Attestation, results: readonly Result[], seconds: number) => void) | undefined;

  constructor(courier: Courier) {
    this.#courier = courier;
  }

  /** Checks the events, sends those that pass in order, and gives each candidate's result. */
  async submit(from: Attestation, candidates: readonly Candidate[], withProof = false): Promise<ProvedReceipt> {
    const started = performance.now();
    const tell = (results: readonly Result[]): void =>
      this.onSubmitted?.(from, results, (performance.now() - started) / 1000);
    try {
      const receipt = await this.#send(from, candidates, withProof);
      tell(receipt.results);
      return receipt;
    } catch (error) {
      tell(Array(candidates.length).fill(refused(error)));
      throw error;
    }
  }

  async #send(from: Attestation, candidates: readonly Candidate[], withProof: boolean): Promise<ProvedReceipt> {
    const now = Date.now();
    const checked = candidates.map((one) => (isRefused(one) ? one : candidateOf(() => admit(one, from, now))));
    const events = checked.filter((one): one is SourcedEvent => !isRefused(one));

    let last: ProvedReceipt = { checkpoint: "", results: [] };
    const answers: Result[] = [];
    while (answers.length < events.length) {
      const frame = events.slice(answers.length, answers.length + frameLength(events, answers.length));
      last = await this.#courier.submit({ ...from, events: frame }, withProof);
      answers.push(...last.results);
    }
    const remaining = answers.values();
    return {
      ...last,
      results: checked.map((one) => (isRefused(one) ? one : (remaining.next().value ?? refused("no result")))),
    };
  }

  /** Logs that something from an authenticated producer was refused, where nobody may be waiting to hear it. */
  async noteRejection(from: Attestation, code: string, detail: string): Promise<void> {
    const bytes = encodeEvent({
      id: newId("rej"),
      kind: "security",
      phase: "note",
      rejection: { code, detail: detail.slice(0, 256) },
    });
    await this.submit({ ...from, channel: "ledger" }, [{ bytes }]);
  }
}
