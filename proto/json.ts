import { LedgerError, messageOf } from "./errors.js";
import { isObject } from "./fields.js";
import { limits } from "./limits.js";

/** Parses JSON from a producer. It refuses deep nesting, and a repeated key, which two readers could read two ways. */
export function parseStrictJson(text: string): unknown {
  const keysWritten = countKeysWritten(text);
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
  if (countKeys(value) === keysWritten) return value;
  const key = JSON.stringify(repeatedKey(text).slice(0, 64));
  throw new LedgerError("json_ambiguous", `the key ${key} appears twice in one object. Send it once.`);
}

const [quote, backslash, colon] = [0x22, 0x5c, 0x3a];

/** Counts the colons outside strings, and checks the depth. Bad syntax is left for the parser. */
function countKeysWritten(text: string): number {
  let keys = 0;
  for (let place = 0, depth = 0; place < text.length; place += 1) {
    const code = text.charCodeAt(place);
    if (code === quote) place = closingQuote(text, place);
    else if (code === colon) keys += 1;
    else if (code === 0x7d || code === 0x5d) depth -= 1;
    else if ((code === 0x7b || code === 0x5b) && ++depth > limits.jsonDepth) {
      throw new LedgerError(
        "event_invalid",
        `the JSON is nested deeper than the limit of ${limits.jsonDepth} levels. Flatten it.`,
      );
    }
  }
  return keys;
}

function closingQuote(text: string, opening: number): number {
  for (let place = text.indexOf('"', opening + 1); place > 0; place = text.indexOf('"', place + 1)) {
    let slashes = 0;
    while (text.charCodeAt(place - 1 - slashes) === backslash) slashes += 1;
    if (slashes % 2 === 0) return place;
  }
  return text.length;
}

function countKeys(value: unknown): number {
  let keys = 0;
  if (Array.isArray(value)) for (const item of value) keys += countKeys(item);
  else if (isObject(value)) for (const key in value) keys += 1 + countKeys(value[key]);
  return keys;
}

/** The first key that valid JSON has twice in one object. */
function repeatedKey(text: string): string {
  const open: Set<string>[] = [];
  for (let place = 0, lastString = ""; place < text.length; place += 1) {
    const character = text[place];
    if (character === "{") open.push(new Set());
    if (character === "}") open.pop();
    if (character === '"') {
      const opening = place;
      place = closingQuote(text, opening);
      lastString = text.slice(opening, place + 1);
    }
    if (character !== ":") continue;
    const key: string = JSON.parse(lastString);
    if (open.at(-1)?.has(key)) return key;
    open.at(-1)?.add(key);
  }
  return "";
}

/** What a file or a body holds, for a schema to check. It is nothing unless that is JSON. */
export function parsedJson(bytes: Uint8Array | string | undefined): unknown {
  try {
    return JSON.parse(typeof bytes === "string" ? bytes : new TextDecoder().decode(bytes));
  } catch {
    return undefined;
  }
}
