// What a served runtime offers, and the same list read back by a runtime that calls it.
import { z } from "zod";
import { anyObject, type Capability } from "../capabilities/capability.js";
import { coreCapability } from "../capabilities/core.js";
import { isNamespaced } from "../manifest.js";
import { claimsOf, type Handler, type Implementation } from "../provider.js";
import type { Providers } from "../runtime/providers.js";

/** One item of a manifest's `implements`. */
export const offerSchema = z.object({
  capability: z.string(),
  versions: z.array(z.string()).default(["^0.1"]),
  profiles: z.array(z.string()).default([]),
  traits: z.array(z.string()).default([]),
  evidence: z.object({ claims: z.array(z.string()), types: z.array(z.string()).optional() }).optional(),
  reconciliation: z.string().optional(),
});

export type Offer = z.infer<typeof offerSchema>;

/** Each capability, with all that its providers offer between them. */
export async function offersOf(providers: Providers): Promise<{ capability: Capability; offer: Offer }[]> {
  const all: Implementation[] = [];
  for await (const provider of providers) all.push(...provider.implements);
  return [...new Map(all.map(({ capability }) => [capability.id, capability])).values()].map((capability) => {
    const handlers = all.filter((handler) => handler.capability.id === capability.id);
    const union = (list: (handler: Handler) => readonly string[]): string[] => [...new Set(handlers.flatMap(list))];
    const offer = {
      capability: capability.id,
      versions: ["^0.1"],
      profiles: union(({ profiles = [] }) => profiles),
      traits: union(({ traits = [] }) => (capability.mutating ? [...traits, "idempotency"] : traits)),
      evidence: { claims: union(claimsOf), types: ["provider_receipt", "state_observation"] },
      reconciliation: capability.mutating ? "supported" : undefined,
    };
    return { capability, offer };
  });
}

/** The offers that this runtime can use. A capability outside the core comes with no schema, and counts as mutating. */
export function implementOffers(
  offers: readonly Offer[],
  handlerOf: (capability: Capability) => Handler,
): Implementation[] {
  return offers.flatMap(({ capability: id, versions, profiles, traits, evidence }) => {
    const core = versions.some((range) => /^(\*|0|[\^~]?0\.1(\.0)?)$/.test(range)) ? coreCapability(id) : undefined;
    const open = { id, description: id, input: anyObject, output: anyObject, mutating: true };
    const capability = core ?? (isNamespaced(id) ? open : undefined);
    const claims = evidence?.claims;
    return capability ? [{ ...handlerOf(capability), capability, profiles, traits, claims }] : [];
  });
}
