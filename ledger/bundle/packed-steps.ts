// A bundle's actions are judged at its end, so every step is held until then. As text, a step takes a third of the memory.
import { fromBase64, toBase64 } from "../../proto/base64.js";
import type { Step } from "../lifecycle/history.js";

type Field<Name extends keyof Step> = NonNullable<Step[Name]>;
type Packed = [
  index: number,
  agent: string,
  eventId: string,
  sourceDigest: string,
  phase: Field<"phase">,
  trust: Field<"trust">,
  ruling: Field<"ruling"> | null,
  inputDigest: string | null,
  ambiguous: boolean,
  name: string | null,
];

export interface NamedStep extends Step {
  readonly name: string | null;
}

/** Adds a step to those packed so far. */
export function packStep(earlier: string | undefined, step: Step, name: string | undefined): string {
  const { index, agent, eventId, sourceDigest, phase, trust, ruling = null, inputDigest = null, ambiguous } = step;
  const packed: Packed = [
    index,
    agent,
    eventId,
    toBase64(sourceDigest),
    phase,
    trust,
    ruling,
    inputDigest,
    ambiguous,
    name ?? null,
  ];
  return earlier === undefined ? JSON.stringify(packed) : `${earlier},${JSON.stringify(packed)}`;
}

export function unpackSteps(text: string): NamedStep[] {
  const all: Packed[] = JSON.parse(`[${text}]`);
  return all.map(([index, agent, eventId, digest, phase, trust, ruling, inputDigest, ambiguous, name]) => ({
    index,
    agent,
    eventId,
    sourceDigest: fromBase64(digest) ?? new Uint8Array(),
    phase,
    trust,
    ruling: ruling ?? undefined,
    inputDigest: inputDigest ?? undefined,
    ambiguous,
    name,
  }));
}
