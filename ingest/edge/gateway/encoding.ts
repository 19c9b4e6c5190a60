import { Readable, type Transform } from "node:stream";
import { constants, createBrotliDecompress, createUnzip } from "node:zlib";
import { maxBodyBytes } from "./held-body.js";
import { nextTurn, stepBytes } from "./steps.js";

// These flush modes give what there is of a stream that was cut.
const unzip = (): Transform => createUnzip({ finishFlush: constants.Z_SYNC_FLUSH, chunkSize: stepBytes });
const brotli = (): Transform =>
  createBrotliDecompress({ finishFlush: constants.BROTLI_OPERATION_FLUSH, chunkSize: stepBytes });

const decoders = new Map([
  ["gzip", unzip],
  ["deflate", unzip],
  ["br", brotli],
]);

/** A content-encoding header in lower case, or nothing if the body is not encoded. */
export function encodingOf(header: string | string[] | undefined): string | undefined {
  const encoding = header?.toString().toLowerCase();
  return encoding && encoding !== "identity" ? encoding : undefined;
}

/**
 * A body without its content-encoding, one step for each turn of the event loop. It stops soon after `maxBodyBytes`,
 * and throws if the encoding cannot be undone.
 */
export async function* decoded(
  steps: Iterable<Buffer> | AsyncIterable<Buffer>,
  encoding: string | undefined,
): AsyncGenerator<Buffer> {
  let bytes = 0;
  for await (const step of encoding ? decompressed(steps, encoding) : steps) {
    if (bytes > 0) await nextTurn();
    yield step;
    bytes += step.length;
    if (bytes > maxBodyBytes) return;
  }
}

async function* decompressed(
  steps: Iterable<Buffer> | AsyncIterable<Buffer>,
  encoding: string,
): AsyncGenerator<Buffer> {
  const create = decoders.get(encoding);
  if (!create) throw new Error(`the encoding ${encoding} cannot be read`);
  const leave = create === brotli ? await brotliSlot() : undefined;
  const [source, decoder] = [Readable.from(steps, { highWaterMark: 1 }), create()];
  try {
    yield* source.on("error", (error) => decoder.destroy(error)).pipe(decoder);
  } finally {
    source.destroy();
    leave?.();
  }
}

/** A Brotli decoder takes up to 16 MiB, however short its input is, so only two run at once. */
const brotliSlots = { free: 2, waiting: [] as (() => void)[] };

async function brotliSlot(): Promise<() => void> {
  if (brotliSlots.free > 0) brotliSlots.free -= 1;
  else await new Promise<void>((resolve) => brotliSlots.waiting.push(resolve));
  return () => {
    const next = brotliSlots.waiting.shift();
    if (next) next();
    else brotliSlots.free += 1;
  };
}

/** An accept-encoding header cut down to what `decoded` can undo. */
export function readableEncodings(accepted: string): string {
  const readable = accepted.split(",").filter((one) => {
    const name = one.replace(/;.*/, "").trim().toLowerCase();
    return name === "identity" || decoders.has(name);
  });
  return readable.join(",").trim() || "identity";
}
