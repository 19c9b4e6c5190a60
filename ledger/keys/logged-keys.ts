import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import type { IndexReader } from "../index/reader.js";
import type { Log } from "../log/log.js";
import { formatChain, type KeyChain } from "../proofs/key-chain.js";
import { recordIn } from "../state/record.js";
import { native } from "./native.js";
import { chainOf, rotationType } from "./rotation.js";

export function rotationsIn(find: IndexReader): Entry[] {
  return find.records([rotationType]).filter((entry) => recordIn(entry, rotationType) !== undefined);
}

/** Throws unless the home's keys are those that the log names. They may be ahead of it, by a rotation not yet signed. */
export function requireLoggedKeys(chain: KeyChain, log: Log, find: IndexReader): void {
  if (log.size === 0) return;
  const logged = chainOf(native, log.entry(0), rotationsIn(find));
  const last = chain.findIndex(({ until = log.size }) => until >= log.size);
  const held = chain.slice(0, last + 1).map((key, place) => (place === last ? { verifier: key.verifier } : key));
  if (formatChain(held) === formatChain(logged)) return;
  throw new LedgerError(
    "tampered",
    "keys/log.vkey does not list the keys that the log names. If the key was rotated since keys/ was copied, copy it again.",
  );
}
