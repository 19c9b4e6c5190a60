/** One line of a text stream, trimmed. Its text is absent when it is over the limit. */
export interface Line {
  /** From 1, counting blank lines too. */
  readonly number: number;
  readonly text: string | undefined;
}

/**
 * Splits UTF-8 into lines in bounded memory. A BOM, CRLF or CR, blank lines and lines that start
 * with "#" or "//" make no difference: no line of JSON can start that way.
 */
export async function* splitLines(
  chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>,
  maxLineBytes: number,
): AsyncGenerator<Line> {
  const decoder = new TextDecoder();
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

  for await (const chunk of chunks) {
    const decoded = decoder.decode(chunk, { stream: true });
    const pieces = (afterReturn && decoded.startsWith("\n") ? decoded.slice(1) : decoded).split(/\r\n?|\n/);
    afterReturn = decoded.endsWith("\r");
    const unfinished = pieces.pop() ?? "";
    for (const piece of pieces) {
      extend(piece);
      const line = close();
      if (line) yield line;
    }
    extend(unfinished);
  }
  extend(decoder.decode());
  const last = close();
  if (last) yield last;
}
