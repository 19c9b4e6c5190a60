// The package's `evidence-ledger/verify`. It imports nothing of Node's, so it runs in a browser too.
import { maxBundleLineBytes } from "../../ledger/bundle/lines.js";
import type { BundleReport } from "../../ledger/bundle/verify.js";
import { verifyBundleOrReceipt } from "../../ledger/capabilities/document.js";
import { portable } from "../../ledger/proofs/portable.js";
import { utf8 } from "../../ledger/proofs/primitives.js";
import { splitLines } from "../../proto/lines.js";

export type { BundleReport };

/** A bundle's text or bytes, whole or as a stream. A `File` is a `Blob`. */
export type BundleSource = string | Uint8Array | Blob | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array | string>;

export interface VerifyBundleOptions {
  /** What `ledger keys show` prints, with or without `--all`, or several. The key inside a bundle proves nothing. */
  readonly key: string | readonly string[];
  /** The keys of witnesses that must have cosigned its checkpoint. */
  readonly witnesses?: readonly string[];
}

/** Gives the report of `ledger verify --bundle --json`. A bad bundle is a `fail_closed` verdict, not an error. */
export function verifyBundle(bundle: BundleSource, options: VerifyBundleOptions): Promise<BundleReport> {
  const lines = splitLines(chunksOf(bundle), maxBundleLineBytes);
  return verifyBundleOrReceipt(portable, lines, [options?.key ?? []].flat(), { witnesses: options?.witnesses });
}

async function* chunksOf(source: BundleSource): AsyncGenerator<Uint8Array> {
  if (typeof source === "string") yield utf8(source);
  else if (source instanceof Uint8Array) yield source;
  else if (source instanceof Blob) yield* chunksOf(source.stream());
  else if ("getReader" in source) {
    // Not every browser can iterate a stream.
    const reader = source.getReader();
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } else for await (const chunk of source) yield* chunksOf(chunk);
}
