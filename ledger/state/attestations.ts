// What the ledger's owner vouches for about an agent. A policy can ask for a minimum of each.
import type { Event } from "../../proto/event.js";
import type { Signer } from "../proofs/note.js";
import type { RecordFold } from "./record.js";
import { sealedEvent, sealedIn } from "./sealed.js";

export const qualities = ["maturity", "assurance"] as const;
export type Quality = (typeof qualities)[number];

export interface Attested {
  readonly agent: string;
  readonly quality: Quality;
  /** A maturity level from 0 to 5, or an assurance score from 0 to 1. */
  readonly value: number;
  /** Milliseconds since 1970. */
  readonly expiresAt: number;
  /** The imported evaluation run that gave the score, and where it lies in the log. */
  readonly run?: { id: string; samples: number; firstIndex: number; lastIndex: number } | undefined;
}

export type Attestations = Map<string, Attested>;

/** The newest attestation of each quality for each agent, even where an older one was higher. */
export const attestationFold: RecordFold<Attestations> = {
  types: ["attestation"],
  initial: () => new Map(),
  evolve(attestations, entry) {
    // Only the function below writes this type of record.
    const attested = sealedIn(entry, "attestation") as Attested;
    return attestations.set(`${attested.agent} ${attested.quality}`, attested);
  },
};

export function attestationEvent(attested: Attested, auditor: Signer): Event {
  return sealedEvent("attestation", attested, auditor);
}

/** An agent's level or score, unless it has none or that has run out. */
export function attestedValue(
  attestations: Attestations,
  agent: string,
  quality: Quality,
  now: number,
): number | undefined {
  const attested = attestations.get(`${agent} ${quality}`);
  return attested && now < attested.expiresAt ? attested.value : undefined;
}
