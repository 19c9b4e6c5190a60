import { LedgerError } from "../../proto/errors.js";
import type { Kind, Ruling } from "../../proto/event.js";
import type { Action, Outcome, Receipt } from "../sdk/action.js";
import { causeOf, type Details, type Facts } from "../sdk/facts.js";
import type { Recorder } from "./recorder.js";

/** The request of an action. */
export interface Step
  extends Pick<Facts, "name" | "callId" | "session" | "input" | "tool" | "llm" | "inferred" | "details"> {
  readonly kind: Kind;
}

export interface Ending extends Pick<Details, "output" | "cause" | "llm" | "process" | "tool" | "callId"> {
  /** The default is `completed`. */
  readonly phase?: Outcome | undefined;
}

/** A model's request is no leak: it carries every tool result by design. */
const sending: readonly Kind[] = ["tool", "file", "network", "memory", "message", "process"];
const receiving: readonly Kind[] = ["tool", "file", "network", "memory"];

/** An action with its place in a run. What it sends and receives is searched for canaries. */
export class RecordedAction {
  readonly id: string;
  readonly recorder: Recorder;
  readonly session: string | undefined;
  readonly #action: Action;
  readonly #step: Pick<Step, "kind" | "inferred">;
  readonly #parent: RecordedAction | undefined;
  readonly #onEnd: () => void;
  /** The values of the canaries that it has leaked. */
  readonly #leaked = new Set<string>();
  #state: Outcome | undefined;

  constructor(recorder: Recorder, action: Action, step: Step, parent: RecordedAction | undefined, onEnd: () => void) {
    this.id = action.id;
    this.recorder = recorder;
    this.session = step.session;
    this.#action = action;
    this.#step = { kind: step.kind, inferred: step.inferred };
    this.#parent = parent;
    this.#onEnd = onEnd;
    if (sending.includes(step.kind)) this.sent(step.input);
  }

  /** Its parent, then that one's parent, and so on. */
  ancestors(): RecordedAction[] {
    return this.#parent ? [this.#parent, ...this.#parent.ancestors()] : [];
  }

  /** Runs `work` with this action as the parent of any that it starts. */
  enter<T>(work: () => T): T {
    return this.recorder.enter(this, work);
  }

  decide(ruling: Ruling, reason: string): void {
    void this.#action.decide({ ruling, reasons: [reason] });
  }

  deny(reason: string): void {
    this.decide("deny", reason);
    this.end({ phase: "denied", cause: reason });
  }

  /** The first known outcome stands. `unknown` is said once, and may be settled later. */
  end({ phase = "completed", ...ending }: Ending = {}): void {
    if (this.#state !== undefined && (this.#state !== "unknown" || phase === "unknown")) return;
    this.#state = phase;
    this.#onEnd();
    const { kind, inferred } = this.#step;
    if (receiving.includes(kind)) this.recorder.watch.received(this.id, ending.output);
    void this.recorder.send(ending, () => this.#action.finish(phase, { ...ending, inferred }));
  }

  fail(error: unknown): void {
    this.end(failure(error));
  }

  note(facts: Facts): Promise<Receipt> {
    return this.recorder.note({ session: this.session, parent: this.#parent?.id, ...facts, id: this.id });
  }

  /** Reports each canary in a value that left the agent here. A request that only carries out its tool's leak is not a second one. */
  sent(value: unknown): void {
    for (const { canary, encoding, sourceId } of this.recorder.watch.leaksIn(value)) {
      if ([this, ...this.ancestors()].some((action) => action.#leaked.has(canary.value))) continue;
      this.#leaked.add(canary.value);
      const related = sourceId === undefined ? undefined : [sourceId];
      void this.note({ kind: "security", name: canary.name, cause: `canary_leaked:${encoding}`, related });
    }
  }
}

export function failure(error: unknown): Ending {
  return { phase: "failed", cause: error instanceof LedgerError ? error.code : causeOf(error), output: error };
}
