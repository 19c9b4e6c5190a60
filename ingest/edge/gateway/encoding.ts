import { brotliDecompressSync, constants, unzipSync } from "node:zlib";

/** The most of one body that the gateway holds, before and after decompression. */
export const maxBodyBytes = 128 * 1024 * 1024;

// These flush modes give what there is of a stream that was cut.
const unzip = (bytes: Buffer): Buffer =>
  unzipSync(bytes, { finishFlush: constants.Z_SYNC_FLUSH, maxOutputLength: maxBodyBytes });
const brotli = (bytes: Buffer): Buffer =>
  brotliDecompressSync(bytes, { finishFlush: constants.BROTLI_OPERATION_FLUSH, maxOutputLength: maxBodyBytes });

const decoders = new Map([
  ["identity", (bytes: Buffer) => bytes],
  ["gzip", unzip],
  ["deflate", unzip],
  ["br", brotli],
]);

/** A body without its content-encoding, or nothing if that cannot be undone. */
export function decoded(bytes: Buffer, encoding: string | undefined): Buffer | undefined {
  try {
    return decoders.get(encoding?.toLowerCase() || "identity")?.(bytes);
  } catch {
    return undefined;
  }
}

/** An accept-encoding header cut down to what `decoded` can undo. */
export function readableEncodings(accepted: string): string {
  const readable = accepted.split(",").filter((one) => decoders.has(one.replace(/;.*/, "").trim().toLowerCase()));
  return readable.join(",").trim() || "identity";
}
