import { type Claim, claimEvent } from "../../ledger/budgets/claim.js";
import { usedEvent } from "../../ledger/state/approvals.js";
import { ledgerAttestation } from "../../ledger/state/record.js";
import type { Attestation } from "../../proto/entry.js";
import { type Event, encodeEvent } from "../../proto/event.js";
import { type Refused, type Result, refused, requireLogged } from "../../proto/receipt.js";
import { type Candidate, rejectionNote, sendAdmitted } from "../admission.js";
import type { ProvedReceipt } from "../edge/delivery/transport.js";
import type { WriterClient } from "./writer-client.js";

/** The one door to the writer. Every route, gate and spool inside the ingest service submits through it. */
export class Intake {
  readonly #writerClient: WriterClient;
  /** Hears how each submission ended, for the metrics. */
  onSubmitted: ((from: Attestation, results: readonly Result[], seconds: number) => void) | undefined;

  constructor(writerClient: WriterClient) {
    this.#writerClient = writerClient;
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

  /** Has the writer decide a claim. It rejects with the reason unless the claim is granted and logged. */
  async claim(claim: Claim, by: Pick<Attestation, "machine" | "person" | "leaseId"> = {}): Promise<void> {
    const { approvalId, actionId, limits } = claim;
    const events = [
      ...(limits.length > 0 ? [claimEvent(claim)] : []),
      ...(approvalId ? [usedEvent(approvalId, actionId)] : []),
    ];
    const frame = { ...ledgerAttestation, ...by, events: events.map((event) => ({ bytes: encodeEvent(event) })) };
    requireLogged((await this.#writerClient.submit({ ...frame, claim: JSON.stringify(claim) })).results);
  }

  /** Logs one of the ledger's own records, and gives its index. */
  async record(
    event: Event,
    about: Pick<Attestation, "machine" | "person"> = {},
    sourceDigest?: Uint8Array,
  ): Promise<number> {
    const { results } = await this.submit({ ...ledgerAttestation, ...about }, [
      { bytes: encodeEvent(event), sourceDigest },
    ]);
    return requireLogged(results)[0]?.index ?? 0;
  }

  async noteRejection(from: Attestation, refusal: Pick<Refused, "code" | "message">): Promise<void> {
    const { events, ...noted } = rejectionNote(from, refusal);
    await this.submit(noted, events);
  }

  async #send(from: Attestation, candidates: readonly Candidate[], withProof: boolean): Promise<ProvedReceipt> {
    let last: ProvedReceipt = { checkpoint: "", results: [] };
    const results = await sendAdmitted(from, candidates, async (frame) => {
      last = await this.#writerClient.submit(frame, withProof);
      return last.results;
    });
    return { ...last, results };
  }
}
