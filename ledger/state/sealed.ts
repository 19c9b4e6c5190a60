// Sealed configuration is a record whose body the auditor key has signed, so it can be checked away from the log too.
import type { Entry } from "../../proto/entry.js";
import type { Event } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import type { Signer, Verifier } from "../proofs/note.js";
import type { Primitives } from "../proofs/primitives.js";
import { openText, signText } from "../proofs/signed-text.js";
import { recordEvent, recordIn, type Shape } from "./record.js";

export function sealedEvent(type: string, body: object, auditor: Signer): Event {
  return recordEvent(type, { signed: signText(type, body, auditor) });
}

/** The body of a sealed record of this type. It throws if the signature does not hold. */
export function openSealed(crypto: Primitives, entry: Entry, type: string, auditor: Verifier): unknown {
  const record = recordIn(entry, type);
  return openText(crypto, type, isObject(record) ? String(record.signed) : "", auditor);
}

/** The body of a sealed record. The signature is not checked here, because the log has already proved the entry. */
export function sealedIn<Body>(entry: Entry, type: string, shape: Shape<Body>): Body | undefined {
  const record = recordIn(entry, type);
  return isObject(record) ? shape.safeParse(JSON.parse(String(record.signed).split("\n")[1] ?? "")).data : undefined;
}
