import { maxBundleLineBytes } from "../../../../../ledger/bundle/lines.js";
import { LedgerError } from "../../../../../proto/errors.js";
import { type Line, splitLines } from "../../../../../proto/lines.js";

/** The page keeps every entry in order to show it. The command does not. */
const maxBytes = 512 * 1024 * 1024;

/** A file's lines, unzipped if it is gzip and decoded if it is UTF-16, as the command reads them. */
export function linesOf(file: Blob, onProgress?: (share: number) => void): AsyncGenerator<Line> {
  return splitLines(chunksOf(file, onProgress), maxBundleLineBytes);
}

/** The key that a bundle, a page or a receipt names. It is only a claim. */
export async function claimedKey(file: Blob): Promise<string | undefined> {
  for await (const { number, text = "" } of linesOf(file)) {
    const key = /"key" *: *"([^\s"+]+\+[0-9a-f]{8}\+[\w+/]{44})"/.exec(text)?.[1];
    if (key || number > 1000) return key;
  }
  return undefined;
}

async function* chunksOf(file: Blob, onProgress?: (share: number) => void): AsyncGenerator<Uint8Array> {
  if (file.size > maxBytes) throw tooLarge();
  const [first = 0, second = 0] = new Uint8Array(await file.slice(0, 2).arrayBuffer());
  const magic = first * 256 + second;
  let stream = file.stream();
  if (magic === 0x1f8b) stream = stream.pipeThrough(new DecompressionStream("gzip"));
  if (magic === 0xfffe || magic === 0xfeff) {
    const decoder = new TextDecoderStream(magic === 0xfffe ? "utf-16le" : "utf-16be");
    stream = stream.pipeThrough(decoder).pipeThrough(new TextEncoderStream());
  }
  const percentAt = (bytes: number): number => Math.min(100, Math.floor((100 * bytes) / file.size));
  // Not every browser can iterate a stream.
  const reader = stream.getReader();
  const read = (): ReturnType<typeof reader.read> => reader.read().catch(() => Promise.reject(unreadable()));
  for (let bytes = 0, next = await read(); !next.done; next = await read()) {
    const before = percentAt(bytes);
    bytes += next.value.length;
    if (bytes > maxBytes) throw tooLarge();
    if (percentAt(bytes) > before) onProgress?.(percentAt(bytes) / 100);
    yield next.value;
  }
}

function tooLarge(): LedgerError {
  return new LedgerError(
    "too_large",
    'the file is over 512 MiB, which is more than this page can hold. "ledger verify --bundle FILE --key KEY" takes any size.',
  );
}

function unreadable(): LedgerError {
  return new LedgerError("file_unreadable", "the file is cut short, or cannot be read. Ask for a new copy.");
}
