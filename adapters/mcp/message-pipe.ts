import type { Readable, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { isObject } from "../../proto/fields.js";
import { parsedOrText } from "../agents/network.js";

export type Message = Record<string, unknown>;

export interface Tap {
  /** Sees a message before it is passed on. Only a drill returns another in its place. */
  see(message: Message): Promise<Message | undefined> | undefined;
  /** A line was passed on unread, because it is too long, is not JSON, or has a shape that `see` threw on. */
  missed(cause: "message_too_large" | "message_not_json" | "message_unreadable"): void;
}

const maxMessageBytes = 64 * 1024 * 1024;

/** Copies lines of JSON-RPC byte for byte and in order, at the pace of the reader. It leaves `to` open. */
export function relay(from: Readable, to: Writable, tap: Tap, maxBytes = maxMessageBytes): Promise<void> {
  async function* lines(chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    let held: Buffer[] = [];
    let bytes = 0;
    for await (const chunk of chunks) {
      for (let start = 0; start < chunk.length; ) {
        const newline = chunk.indexOf(0x0a, start);
        const piece = chunk.subarray(start, newline < 0 ? undefined : newline + 1);
        start += piece.length;
        if (bytes <= maxBytes && bytes + piece.length > maxBytes) tap.missed("message_too_large");
        held.push(piece);
        bytes += piece.length;
        if (bytes > maxBytes) yield Buffer.concat(held.splice(0));
        else if (newline >= 0) yield await tapped(Buffer.concat(held), tap);
        if (newline >= 0) [held, bytes] = [[], 0];
      }
    }
    if (held.length > 0) yield await tapped(Buffer.concat(held), tap);
  }
  return pipeline(from, lines, to, { end: false });
}

async function tapped(line: Buffer, tap: Tap): Promise<Buffer> {
  const text = line.toString().trim();
  if (text === "") return line;
  const parsed = parsedOrText(text);
  if (parsed === text) tap.missed("message_not_json");
  const batch: unknown[] = Array.isArray(parsed) ? parsed : [parsed];
  const passed: unknown[] = [];
  for (const message of batch) passed.push((isObject(message) && (await seenBy(tap, message))) || message);
  if (passed.every((message, place) => message === batch[place])) return line;
  return Buffer.from(`${JSON.stringify(Array.isArray(parsed) ? passed : passed[0])}\n`);
}

async function seenBy(tap: Tap, message: Message): Promise<Message | undefined> {
  try {
    return await tap.see(message);
  } catch {
    return void tap.missed("message_unreadable");
  }
}
