// A bundle's actions are judged at its end, so every step is kept until then. A step as it is decoded refers to the
// bytes of its whole entry, so a compact copy is kept instead.
import { toBinary } from "../../proto/base64.js";
import type { Entry } from "../../proto/entry.js";
import { type Step, stepOf } from "../lifecycle/history.js";

export interface NamedStep extends Step {
  readonly name: string | undefined;
}

/** The steps of a bundle's actions, by action id. */
export class KeptSteps {
  readonly #lastById = new Map<string, CompactStep>();
  /** Agents and names recur, so one copy of each is shared. */
  readonly #shared = new Map<string, string>();

  add(actionId: string, entry: Entry): void {
    const earlier = this.#lastById.get(actionId);
    const name = entry.event.name && this.#share(entry.event.name);
    const step = new CompactStep(stepOf(entry), this.#share(entry.agent), name, earlier);
    this.#lastById.set(earlier ? actionId : copied(actionId), step);
  }

  /** Gives each id's steps in log order, and frees them as it goes. */
  *drain(): Generator<[actionId: string, steps: NamedStep[]]> {
    for (const [actionId, last] of this.#lastById) {
      this.#lastById.delete(actionId);
      const steps = [];
      for (let step: CompactStep | undefined = last; step; step = step.earlier) steps.push(step);
      yield [actionId, steps.reverse()];
    }
  }

  #share(text: string): string {
    const known = this.#shared.get(text);
    if (known !== undefined) return known;
    const copy = copied(text);
    this.#shared.set(copy, copy);
    return copy;
  }
}

class CompactStep implements NamedStep {
  readonly index: number;
  readonly agent: string;
  readonly name: string | undefined;
  readonly phase: Step["phase"];
  readonly trust: Step["trust"];
  readonly ruling: Step["ruling"];
  readonly ambiguous: boolean;
  /** The step before it with the same action id. */
  readonly earlier: CompactStep | undefined;
  /** The event id, the input digest, and the source digest at one character a byte. */
  readonly #text: string;
  readonly #inputStart: number;
  readonly #sourceStart: number;

  constructor(step: Step, agent: string, name: string | undefined, earlier: CompactStep | undefined) {
    const { eventId, inputDigest = "", sourceDigest } = step;
    this.index = step.index;
    this.agent = agent;
    this.name = name;
    this.phase = step.phase;
    this.trust = step.trust;
    this.ruling = step.ruling;
    this.ambiguous = step.ambiguous;
    this.earlier = earlier;
    this.#text = [eventId, inputDigest, toBinary(sourceDigest)].join("");
    this.#inputStart = eventId.length;
    this.#sourceStart = eventId.length + inputDigest.length;
  }

  get eventId(): string {
    return this.#text.slice(0, this.#inputStart);
  }

  get inputDigest(): string | undefined {
    return this.#text.slice(this.#inputStart, this.#sourceStart) || undefined;
  }

  get sourceDigest(): Uint8Array {
    return Uint8Array.from(this.#text.slice(this.#sourceStart), (character) => character.charCodeAt(0));
  }
}

/** In V8 a slice of a string keeps the whole string alive. Slicing a new concatenation makes a copy first. */
function copied(text: string): string {
  return ` ${text}`.slice(1);
}
