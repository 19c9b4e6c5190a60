/** One line of a text stream, trimmed. Its text is absent when it is over the limit. */
export interface Line {
  /** From 1, counting blank lines too. */
  readonly number: number;
  readonly text: string | undefined;
}

/** UTF-8, or text that is already decoded. */
type Chunks = AsyncIterable<Uint8Array | string> | Iterable<Uint8Array | string>;

/**
 * Splits text into lines in bounded memory. A BOM, CRLF or CR, blank lines and lines that start
 * with "#" or "//" make no difference: no line of JSON can start that way.
 */
export async function* splitLines(chunks: Chunks, maxLineBytes: number): AsyncGenerator<Line> {
  const decoder = new ChunkDecoder();
  let number = 0;
  let open: string | undefined = "";
  let afterReturn = false;

  function extend(piece: string): void {
    open = open === undefined || open.length + piece.length > maxLineBytes ? undefined : open + piece;
  }
  function close(): Line | undefined {
    const text = open?.trim();
    number += 1;
    open = "";
    return text === "" || text?.startsWith("#") || text?.startsWith("//") ? undefined : { number, text };
  }

  for await (const chunk of inSlices(chunks)) {
    const decoded = typeof chunk === "string" ? chunk : decoder.decode(chunk);
    const text: string = afterReturn && decoded.startsWith("\n") ? decoded.slice(1) : decoded;
    const pieces = text.includes("\r") ? text.split(/\r\n?|\n/) : text.split("\n");
    afterReturn = decoded.endsWith("\r");
    const unfinished = pieces.pop() ?? "";
    for (const piece of pieces) {
      extend(piece);
      const line = close();
      if (line) yield line;
    }
    extend(unfinished);
  }
  extend(decoder.finish());
  const last = close();
  if (last) yield last;
}

/** V8 allocates a long string outside its young heap, which is slower. */
const sliceBytes = 1 << 16;

async function* inSlices(chunks: Chunks): AsyncGenerator<Uint8Array | string> {
  for await (const chunk of chunks) {
    if (typeof chunk === "string") yield chunk;
    else for (let start = 0; start < chunk.length; start += sliceBytes) yield chunk.subarray(start, start + sliceBytes);
  }
}

/**
 * Decodes UTF-8 that comes in chunks. Node's TextDecoder is several times slower once it has been asked to stream,
 * so a streaming one is used only around a chunk that may end inside a character. A leading BOM is dropped.
 */
class ChunkDecoder {
  #started = false;
  readonly #whole = new TextDecoder("utf-8", { ignoreBOM: true });
  #streaming: InstanceType<typeof TextDecoder> | undefined;

  decode(chunk: Uint8Array): string {
    const text = this.#decode(chunk);
    if (this.#started || text === "") return text;
    this.#started = true;
    return text.startsWith("\uFEFF") ? text.slice(1) : text;
  }

  #decode(chunk: Uint8Array): string {
    const endsInAscii = (chunk.at(-1) ?? 0x80) < 0x80;
    if (endsInAscii && !this.#streaming) return this.#whole.decode(chunk);
    const decoder = this.#streaming ?? new TextDecoder("utf-8", { ignoreBOM: true });
    this.#streaming = endsInAscii ? undefined : decoder;
    return decoder.decode(chunk, { stream: true });
  }

  finish(): string {
    return this.#streaming?.decode() ?? "";
  }
}
