// This is a file of its own so that the library is bundled, yet loaded only when a user's file is read.
import type { Transform } from "node:stream";
import { DecodeStream } from "encoding-sniffer";

/** Turns bytes into text as the WHATWG Encoding Standard does: UTF-8, unless a byte order mark says UTF-16. */
export function textDecoding(): Transform {
  return new DecodeStream({ userEncoding: "utf-8", maxBytes: 3 });
}
