import type { Capability } from "../capabilities/capability.js";
import { invalid } from "../failure.js";
import type { Call } from "../provider.js";

/** What every built-in provider takes. */
export interface ProviderSettings {
  /** The default is the vendor's name. */
  readonly id?: string | undefined;
  /** The root of the vendor's API. */
  readonly url?: string | undefined;
  /** A reference such as `secret://organization/providers/slack` or `${SLACK_TOKEN}`. */
  readonly credential?: string | undefined;
  readonly timeoutMillis?: number | undefined;
}

/** A search reaches this far beyond an attempt's times, in case the vendor's clock differs from ours. */
export const clockSkewMillis = 10 * 60_000;

/** The vendor's id for a reference. Nothing is ever guessed. */
export function mapped<T>(map: Readonly<Record<string, T>> | undefined, reference: string, where: string): T {
  const value = map && Object.hasOwn(map, reference) ? map[reference] : undefined;
  if (value !== undefined) return value;
  throw invalid(`${reference} is not mapped. Add it to ${where}.`);
}

/** The key that a remote runtime gets. A retry of what changes nothing wants a new answer, so it gets a new key. */
export function remoteKey({ mutating }: Capability, { marker, actionId }: Call): string {
  return mutating ? marker : actionId;
}
