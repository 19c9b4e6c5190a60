import { open } from "node:fs/promises";
import { pipeline, Readable, type Transform } from "node:stream";
import { createGunzip } from "node:zlib";
import { LedgerError, messageOf } from "../proto/errors.js";
import { type Line, splitLines } from "../proto/lines.js";
import { readIfPresent } from "./files.js";

/** Called with how many of the file's own bytes have been read. */
export type OnProgress = (bytesRead: number) => void;

/** V8 allocates a longer string outside its young heap, which is slower. */
const chunkBytes = 1 << 16;

/** The text of a user's file, which may be gzip. "-" is standard input. */
async function* readUserFile(path: string, onProgress?: OnProgress): AsyncGenerator<string> {
  const { textDecoding } = await import("./text-decoding.js");
  try {
    const source = path === "-" ? process.stdin : (await open(path)).createReadStream({ highWaterMark: chunkBytes });
    yield* through(unzipped(counted(source, onProgress)), textDecoding());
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
  let text = "";
  let bytes = 0;
  for await (const chunk of readUserFile(path)) {
    bytes += Buffer.byteLength(chunk);
    if (bytes > maxBytes)
      throw new LedgerError("too_large", `${path} is over ${maxBytes} bytes. Check that it is the right file.`);
    text += chunk;
  }
  return text.replaceAll("\r\n", "\n");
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

/** Unzips the stream if it starts as gzip does. */
async function* unzipped(source: Chunks): Chunks {
  const rest = source[Symbol.asyncIterator]();
  const first = await rest.next();
  if (first.done) return;
  const start = first.value;
  async function* whole(): Chunks {
    yield start;
    yield* { [Symbol.asyncIterator]: () => rest };
  }
  const isGzip = start[0] === 0x1f && start[1] === 0x8b;
  yield* isGzip ? through(whole(), createGunzip({ chunkSize: chunkBytes })) : whole();
}

/** The callback can be empty, because a failure of either stream is thrown to whoever reads the result. */
function through(source: Chunks, transform: Transform): Transform {
  return pipeline(Readable.from(source, { highWaterMark: 1 }), transform, () => {});
}
