// An exported page carries its bundle in inert script blocks, with each line of the bundle on a line of its own.
import type { Line } from "../../proto/lines.js";

export const pageOpening = "<!doctype html>";
export const blockType = "application/x-evidence-bundle";
const blockStart = `<script type="${blockType}">`;
const blockEnd = "</script>";
/** A browser handles each block in one step, so a small one cannot freeze it. */
const blockCharacters = 1 << 20;

/** The blocks for a bundle's lines of JSON. With "<" escaped, no text can end its block. */
export function* pageBlocks(lines: Iterable<string>): Generator<string> {
  let held = 0;
  yield `${blockStart}\n`;
  for (const line of lines) {
    if (held > blockCharacters) {
      yield `${blockEnd}\n${blockStart}\n`;
      held = 0;
    }
    held += line.length;
    yield line.replaceAll("<", "\\u003c");
  }
  yield `${blockEnd}\n`;
}

/** The bundle's lines among a page's. Nothing of the page is run. */
export async function* linesInPage(page: AsyncIterable<Line>): AsyncGenerator<Line> {
  let inside = false;
  for await (const line of page) {
    if (line.text === blockStart || line.text === blockEnd) inside = line.text === blockStart;
    else if (inside) yield line;
  }
}
