import { LedgerError, messageOf } from "./errors.js";
import { limits } from "./limits.js";

/** Parses JSON from a producer. It refuses deep nesting, and a repeated key, which two readers could read two ways. */
export function parseStrictJson(text: string): unknown {
  const repeated = scan(text);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The parser's own message may quote the text, which may be content.
    const position = /at position \d+/.exec(messageOf(error))?.[0];
    throw new LedgerError(
      "json_invalid",
      `this is not valid JSON${position ? ` (${position})` : ""}. Check its syntax.`,
    );
  }
  if (repeated === undefined) return value;
  throw new LedgerError(
    "json_ambiguous",
    `the key ${JSON.stringify(repeated.slice(0, 64))} appears twice in one object. Send it once.`,
  );
}

const [quote, backslash, colon] = [0x22, 0x5c, 0x3a];

/** Checks the depth, and returns the first repeated key. Bad syntax is left for the parser. */
function scan(text: string): string | undefined {
  const open: (Set<string> | undefined)[] = [];
  let repeated: string | undefined;
  let start = 0;
  let end = 0;
  for (let place = 0; place < text.length; place += 1) {
    const code = text.charCodeAt(place);
    if (code === quote) {
      start = place;
      for (place += 1; place < text.length && text.charCodeAt(place) !== quote; )
        place += text.charCodeAt(place) === backslash ? 2 : 1;
      end = place;
    } else if (code === colon) {
      const key = keyAt(text, start, end);
      if (open.at(-1)?.has(key)) repeated ??= key;
      open.at(-1)?.add(key);
      start = end;
    } else if (code === 0x7b || code === 0x5b) {
      if (open.push(code === 0x7b ? new Set() : undefined) > limits.jsonDepth) {
        throw new LedgerError(
          "event_invalid",
          `the JSON is nested deeper than the limit of ${limits.jsonDepth} levels. Flatten it.`,
        );
      }
    } else if (code === 0x7d || code === 0x5d) {
      open.pop();
    }
  }
  return repeated;
}

function keyAt(text: string, start: number, end: number): string {
  const raw = text.slice(start + 1, end);
  try {
    return raw.includes("\\") ? JSON.parse(`"${raw}"`) : raw;
  } catch {
    return raw;
  }
}
