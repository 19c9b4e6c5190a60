import { fromBase64 } from "../../proto/base64.js";
import { decodeEntry, type Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { auditorIn } from "../keys/genesis.js";
import { chainOf } from "../keys/rotation.js";
import { type Checkpoint, openCheckpoint, peekCheckpoint } from "../proofs/checkpoint.js";
import { type ChainKey, type KeyChain, newestKey, retiredKey } from "../proofs/key-chain.js";
import type { Verifier } from "../proofs/note.js";
import type { Primitives } from "../proofs/primitives.js";
import { requireInclusion } from "../proofs/tlog-proof.js";
import type { HeaderLine, KeyProof } from "./lines.js";

export interface Header {
  readonly version: number;
  readonly checkpoint: Checkpoint;
  /** The log's keys up to that checkpoint. The last one signed it. */
  readonly chain: KeyChain;
  readonly auditor: Verifier;
}

/** Opens a header whose chain of keys holds one that the reader trusts. */
export function openHeader(crypto: Primitives, line: HeaderLine, trusted: readonly ChainKey[]): Header {
  const claimed = peekCheckpoint(line.checkpoint);
  const [first, ...rotations] = line.keys.map((key) => keyEntry(crypto, key, claimed));
  if (!first) throw new LedgerError("tampered", "the header lacks the log's first entry, which names its keys.");
  const chain = chainOf(crypto, first, rotations);
  requireTrusted(chain, claimed, trusted);
  const verifier = newestKey(chain);
  if (verifier.text !== line.key)
    throw new LedgerError(
      "untrusted_key",
      "the header names another key than the log's own entries do. It was changed.",
    );
  return {
    version: line.version,
    checkpoint: openCheckpoint(crypto, line.checkpoint, verifier),
    chain,
    auditor: auditorIn(crypto, first),
  };
}

function keyEntry(crypto: Primitives, { index, record, proof }: KeyProof, checkpoint: Checkpoint): Entry {
  const bytes = fromBase64(record) ?? new Uint8Array();
  requireInclusion(crypto, bytes, index, proof, checkpoint);
  return decodeEntry(bytes, index);
}

/**
 * Trust starts at the chain's newest key that the reader knows. If the reader knows that key to be retired,
 * it may neither sign a larger tree nor hand the log to a key that the reader has not heard of.
 */
function requireTrusted(chain: KeyChain, { origin, size }: Checkpoint, trusted: readonly ChainKey[]): void {
  const knownAs = ({ verifier }: ChainKey): ChainKey[] => trusted.filter((key) => key.verifier.text === verifier.text);
  const anchor = chain.findLast((key) => knownAs(key).length > 0);
  if (!anchor) {
    const remedy = trusted.some(({ verifier }) => verifier.name === origin)
      ? 'If the bundle is older than your key, ask the log\'s owner for "ledger keys show --all", and pass that with --key'
      : 'Confirm it with the log\'s owner, who can run "ledger keys show", then pass it with --key';
    throw new LedgerError(
      "untrusted_key",
      `the bundle claims the key ${newestKey(chain).text}, which is not one that you gave or that this home knows. ${remedy}.`,
    );
  }
  const outlived = knownAs(anchor).find(
    ({ until }) => until !== undefined && (size > until || anchor !== chain.at(-1)),
  );
  if (outlived) throw retiredKey(outlived);
}
