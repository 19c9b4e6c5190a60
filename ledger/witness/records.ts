// Which witnesses a log asks is kept in the log, so that dropping one leaves a trace.
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import { native } from "../keys/native.js";
import type { Verifier } from "../proofs/note.js";
import { type RecordFold, recordEvent, recordIn } from "../state/record.js";
import { parseWitnessKey } from "./cosignature.js";

export interface WitnessAddress {
  readonly verifier: Verifier;
  /** The submission prefix, with no slash at its end. */
  readonly url: string;
}

/** Keeps a checkpoint's signatures under the format's limit, and a round of requests small. */
export const maxWitnesses = 32;

export function witnessAdded({ verifier, url }: WitnessAddress): Event {
  return recordEvent("witness_added", { key: verifier.text, url });
}

export function witnessRemoved(verifier: Verifier): Event {
  return recordEvent("witness_removed", { key: verifier.text });
}

/** The witnesses in force, by their key. */
export const witnessFold: RecordFold<Map<string, WitnessAddress>> = {
  types: ["witness_added", "witness_removed"],
  initial: () => new Map(),
  evolve(witnesses, entry) {
    const [added, removed] = [recordIn(entry, "witness_added"), recordIn(entry, "witness_removed")];
    if (isObject(added))
      witnesses.set(String(added.key), {
        verifier: parseWitnessKey(native, String(added.key)),
        url: String(added.url),
      });
    if (isObject(removed)) witnesses.delete(String(removed.key));
    return witnesses;
  },
};

export function parseWitnessUrl(text: string): string {
  const url = URL.canParse(text.trim()) ? new URL(text.trim()) : undefined;
  if (!url || !["http:", "https:"].includes(url.protocol) || url.href.length > 512)
    throw new LedgerError("usage", "that is not a witness's address. Give a URL such as http://witness.example:3214.");
  if (url.username || url.password || url.search || url.hash) {
    throw new LedgerError(
      "usage",
      "the address is logged, so it may hold no password, query or fragment. Give only its origin and path.",
    );
  }
  return `${url.origin}${url.pathname}`.replace(/(\/add-checkpoint)?\/*$/, "");
}
