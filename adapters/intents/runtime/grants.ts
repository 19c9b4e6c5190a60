import { fitsStars } from "../../../proto/wildcards.js";
import { identityOf } from "./intent.js";

/** Lets these actors use these capabilities. A name may end in `*`. */
export interface Grant {
  readonly actors: readonly string[];
  readonly capabilities: readonly string[];
}

export function isGranted(grants: readonly Grant[], actor: string, capability: string): boolean {
  return grants.some(
    (grant) => covers(grant.capabilities, capability) && covers(grant.actors.map(identityOf), identityOf(actor)),
  );
}

/** Only a `*` at the end is a wildcard. Reading any other as one would widen grants that are already written. */
export function covers(patterns: readonly string[], name: string): boolean {
  return patterns.some((pattern) => (/^[^*]*\*$/.test(pattern) ? fitsStars(name, pattern) : pattern === name));
}
