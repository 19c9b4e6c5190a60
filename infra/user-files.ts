import { open } from "node:fs/promises";
import { pipeline, Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { LedgerError, messageOf } from "../proto/errors.js";
import { type Line, splitLines } from "../proto/lines.js";
import { readIfPresent } from "./files.js";

/** Called with how many of the file's own bytes have been read. */
export type OnProgress = (bytesRead: number) => void;

/** A user's file as bytes, unzipped if it is gzip and in UTF-8 if it is UTF-16. "-" is standard input. */
async function* readUserFile(path: string, onProgress?: OnProgress): AsyncGenerator<Uint8Array> {
  try {
    const source = path === "-" ? process.stdin : (await open(path)).createReadStream({ highWaterMark: 1 << 18 });
    const raw = counted(source, onProgress);
    yield* byStart(byStart(raw, gunzipped), inUtf8);
  } catch (error) {
    throw new LedgerError("file_unreadable", `cannot read ${path} (${messageOf(error)}). Check the file.`, {
      cause: error,
    });
  }
}

/** The lines of a user's file, as `splitLines` gives them. */
export function readLines(path: string, maxLineBytes: number, onProgress?: OnProgress): AsyncGenerator<Line> {
  return splitLines(readUserFile(path, onProgress), maxLineBytes);
}

/** The whole of a user's small text file, with no BOM and with Unix line ends. */
export async function readText(path: string, maxBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of readUserFile(path)) {
    bytes += chunk.length;
    if (bytes > maxBytes)
      throw new LedgerError("too_large", `${path} is over ${maxBytes} bytes. Check that it is the right file.`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks)).replaceAll("\r\n", "\n");
}

/** Another program's settings file, read as UTF-8 as that program reads it. An absent file is empty. */
export function readSettingsText(path: string): string {
  return new TextDecoder().decode(readIfPresent(path));
}

type Chunks = AsyncIterable<Uint8Array>;

async function* counted(source: Chunks, onProgress?: OnProgress): Chunks {
  let bytes = 0;
  for await (const chunk of source) {
    bytes += chunk.length;
    onProgress?.(bytes);
    yield chunk;
  }
}

/** Lets `convert` choose by the stream's first two bytes. */
async function* byStart(source: Chunks, convert: (magic: number, whole: Chunks) => Chunks): Chunks {
  const rest = source[Symbol.asyncIterator]();
  const first = await rest.next();
  if (first.done) return;
  const start = first.value;
  async function* whole(): Chunks {
    yield start;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  yield* convert((start[0] ?? 0) * 256 + (start[1] ?? 0), whole());
}

function gunzipped(magic: number, whole: Chunks): Chunks {
  // A failure of either stream surfaces where the result is read.
  return magic === 0x1f8b ? pipeline(Readable.from(whole), createGunzip({ chunkSize: 1 << 18 }), () => {}) : whole;
}

async function* inUtf8(magic: number, whole: Chunks): Chunks {
  if (magic !== 0xfffe && magic !== 0xfeff) return yield* whole;
  const decoder = new TextDecoder(magic === 0xfffe ? "utf-16le" : "utf-16be");
  for await (const chunk of whole) yield Buffer.from(decoder.decode(chunk, { stream: true }));
}
