// A rotation hands the log from one key to the next. Both sign it: the old one to consent, the new one to show that it is held.
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import { extendChain, type KeyChain, newestKey } from "../proofs/key-chain.js";
import { openNote, parseVerifier, type Signer } from "../proofs/note.js";
import type { Primitives } from "../proofs/primitives.js";
import { openText, signText } from "../proofs/signed-text.js";
import { recordEvent, recordIn } from "../state/record.js";
import { logKeyIn } from "./genesis.js";

export const rotationType = "rotation";

/** The record that must become entry `index`. Naming its place keeps it from being replayed at another. */
export function rotationEvent(from: Signer, to: Signer, index: number): Event {
  const body = { index, from: from.verifier.text, to: to.verifier.text };
  return recordEvent(rotationType, { signed: signText(rotationType, body, from, to) });
}

/** The chain that a log's first entry and its rotations make. The caller has proved the entries. */
export function chainOf(crypto: Primitives, first: Entry, rotations: readonly Entry[]): KeyChain {
  const start: KeyChain = [{ verifier: logKeyIn(crypto, first) }];
  return rotations.reduce((chain, entry) => applyRotation(crypto, chain, entry), start);
}

export function applyRotation(crypto: Primitives, chain: KeyChain, entry: Entry): KeyChain {
  const from = newestKey(chain);
  const record = recordIn(entry, rotationType);
  const signed = isObject(record) ? String(record.signed) : "";
  const body = openText(crypto, rotationType, signed, from);
  const inPlace = entry.index > (chain.at(-2)?.until ?? 0);
  if (isObject(body) && body.from === from.text && body.index === entry.index && inPlace) {
    const to = parseVerifier(crypto, String(body.to));
    openNote(crypto, signed, to, "the rotation");
    if (to.name === from.name && chain.every(({ verifier }) => verifier.text !== to.text))
      return extendChain(chain, entry.index, to);
  }
  throw new LedgerError("tampered", `entry ${entry.index} is not a rotation from the key ${from.text} to a new one.`);
}
