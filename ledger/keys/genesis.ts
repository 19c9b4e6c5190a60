// A log's first entry names its keys, so a reader who pins the log's key can trust the auditor's.
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import { parseVerifier, type Verifier } from "../proofs/note.js";
import type { Primitives } from "../proofs/primitives.js";
import { recordEvent, recordIn } from "../state/record.js";

/** `previous` is the last good checkpoint of the log that this one replaces. */
export function genesisEvent(log: Verifier, auditor: Verifier, previous?: string): Event {
  return recordEvent("genesis", { version: 1, origin: log.name, logKey: log.text, auditorKey: auditor.text, previous });
}

/** The auditor key that a log's first entry names. The caller has proved the entry. */
export function auditorIn(crypto: Primitives, first: Entry): Verifier {
  return keyIn(crypto, first, "auditorKey");
}

/** The log's first signing key. */
export function logKeyIn(crypto: Primitives, first: Entry): Verifier {
  return keyIn(crypto, first, "logKey");
}

function keyIn(crypto: Primitives, first: Entry, field: "auditorKey" | "logKey"): Verifier {
  const body = first.index === 0 ? recordIn(first, "genesis") : undefined;
  const key = isObject(body) ? body[field] : undefined;
  if (typeof key === "string") return parseVerifier(crypto, key);
  throw new LedgerError("tampered", "the log's first entry does not name its keys. This is not an evidence ledger.");
}
