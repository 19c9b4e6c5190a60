// What the ledger's owner vouches for about an agent. A policy can ask for a minimum of each.
import * as z from "zod/mini";
import type { Event } from "../../proto/event.js";
import type { Signer } from "../proofs/note.js";
import type { RecordFold } from "./record.js";
import { sealedEvent, sealedIn } from "./sealed.js";

export const qualities = ["maturity", "assurance"] as const;
export type Quality = (typeof qualities)[number];

const attestedShape = z.object({
  agent: z.string(),
  quality: z.enum(qualities),
  /** A maturity level from 0 to 5, or an assurance score from 0 to 1. */
  value: z.number(),
  /** Milliseconds since 1970. */
  expiresAt: z.number(),
  /** The imported evaluation run that gave the score, and where it lies in the log. */
  run: z.optional(z.object({ id: z.string(), samples: z.number(), firstIndex: z.number(), lastIndex: z.number() })),
});

export type Attested = z.infer<typeof attestedShape>;
export type Attestations = Map<string, Attested>;

/** The newest attestation of each quality for each agent, even where an older one was higher. */
export const attestationFold: RecordFold<Attestations> = {
  types: ["attestation"],
  initial: () => new Map(),
  evolve(attestations, entry) {
    const attested = sealedIn(entry, "attestation", attestedShape);
    return attested ? attestations.set(`${attested.agent} ${attested.quality}`, attested) : attestations;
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
