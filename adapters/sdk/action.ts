import type { Delivery } from "../../ingest/edge/delivery/publisher.js";
import type { Phase } from "../../proto/event.js";
import { causeOf, type Details, type Subject } from "./facts.js";

/** What became of an event: `logged` at an index under a signed checkpoint, `spooled`, or `refused`. */
export type Receipt = Delivery;

export type Outcome = "completed" | "failed" | "denied" | "unknown";

/** Sends one event. */
export type Emit = (subject: Subject, phase: Phase, details: Details) => Promise<Receipt>;

/** An action that has been requested. No method throws, and no promise rejects. */
export class Action {
  readonly id: string;
  /** The receipt of its request. */
  readonly requested: Promise<Receipt>;
  readonly #subject: Subject;
  readonly #emit: Emit;
  readonly #began = performance.now();
  readonly #receipts: Promise<Receipt>[] = [];
  #known: Promise<Receipt> | undefined;

  constructor(emit: Emit, subject: Subject & { readonly id: string }, details: Details) {
    this.id = subject.id;
    this.#subject = subject;
    this.#emit = emit;
    this.requested = this.#send("requested", details);
  }

  complete(details?: Details): Promise<Receipt> {
    return this.finish("completed", details);
  }

  /** Records the error's class as the cause, and the error by digest. */
  fail(error: unknown, details?: Details): Promise<Receipt> {
    return this.finish("failed", { cause: causeOf(error), output: error, ...details });
  }

  /** The first known outcome stands, and later calls return its receipt. `unknown` may be settled later. */
  finish(outcome: Outcome, details?: Details): Promise<Receipt> {
    if (this.#known) return this.#known;
    const receipt = this.#send(outcome, { durationMs: performance.now() - this.#began, ...details });
    if (outcome !== "unknown") this.#known = receipt;
    return receipt;
  }

  /** Records an approval's or a guardrail's answer. After a denial, finish the action as `denied`. */
  decide(decision: NonNullable<Details["decision"]>): Promise<Receipt> {
    return this.#send("decided", { decision });
  }

  /** Records a fact about this action that changes no state. */
  note(details: Details): Promise<Receipt> {
    return this.#send("note", details);
  }

  /** The receipts of its events so far, in order. */
  receipts(): Promise<Receipt[]> {
    return Promise.all(this.#receipts);
  }

  #send(phase: Phase, details: Details): Promise<Receipt> {
    const receipt = this.#emit(this.#subject, phase, details);
    this.#receipts.push(receipt);
    return receipt;
  }
}
