import { bytesToHex } from "@noble/hashes/utils.js";
import { portable } from "../../../../../ledger/proofs/portable.js";
import { utf8 } from "../../../../../ledger/proofs/primitives.js";
import { sessionPseudonymWith } from "../../../../../ledger/session-pseudonym.js";

/** Text as searches compare it. A page shows `secret_path` as "secret path", so either finds it. */
export function folded(text: string): string {
  return text.trim().toLowerCase().replaceAll("_", " ");
}

/** What a client's own session id is in the log. */
export function pseudonymOf(origin: string, id: string): string {
  return sessionPseudonymWith((text) => bytesToHex(portable.sha256(utf8(text))), origin, id.trim());
}
