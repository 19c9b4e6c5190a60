// A log's keys, oldest first. As text, each is a line: `<verifier key>`, or `<verifier key> until <size>` once retired.
import { LedgerError } from "../../proto/errors.js";
import { parseVerifier, type Verifier } from "./note.js";
import type { Primitives } from "./primitives.js";

export interface ChainKey {
  readonly verifier: Verifier;
  /** The largest tree that a retired key vouches for. It is the index of the entry that retired it. */
  readonly until?: number | undefined;
}

export type KeyChain = readonly [ChainKey, ...ChainKey[]];

export function parseChain(crypto: Primitives, text: string): KeyChain {
  const [first = "", ...rest] = keyLines(text);
  const keyOf = (line: string): ChainKey => {
    const [, key = line, until] = /^(\S+)\s+until\s+(\d{1,15})$/.exec(line) ?? [];
    return { verifier: parseVerifier(crypto, key), until: until === undefined ? undefined : Number(until) };
  };
  return [keyOf(first), ...rest.map(keyOf)];
}

/** A file of keys, without its blank lines and comments. */
export function keyLines(text: string): string[] {
  return text
    .split(/\r|\n/)
    .map((line) => line.trim())
    .filter((line) => line !== "" && !line.startsWith("#") && !line.startsWith("//"));
}

export function formatChain(chain: readonly ChainKey[]): string {
  return chain
    .map(({ verifier, until }) => `${verifier.text}${until === undefined ? "" : ` until ${until}`}\n`)
    .join("");
}

export function newestKey(chain: KeyChain): Verifier {
  return (chain.at(-1) ?? chain[0]).verifier;
}

/** The key in force for a tree of this size. */
export function keyAt(chain: KeyChain, size: number): Verifier {
  const key = chain.find(({ until = size }) => size <= until);
  if (key) return key.verifier;
  throw retiredKey(chain.at(-1) ?? chain[0]);
}

/** The chain once the entry at `index` has handed the log to `next`. */
export function extendChain([first, ...rest]: KeyChain, index: number, next: Verifier): KeyChain {
  const retire = ({ verifier, until = index }: ChainKey): ChainKey => ({ verifier, until });
  return [retire(first), ...rest.map(retire), { verifier: next }];
}

export function retiredKey({ verifier, until }: ChainKey): LedgerError {
  return new LedgerError(
    "untrusted_key",
    `the key ${verifier.text} was retired at ${until} entries, and vouches for nothing later. Ask the log's owner for "ledger keys show --all".`,
  );
}
