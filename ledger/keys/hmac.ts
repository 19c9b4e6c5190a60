import { createHmac, hash } from "node:crypto";

const blockBytes = 64;
const inner = Buffer.alloc(8192);
/** Views of `inner` by length: making one costs as much as the hash. */
const innerViews: Buffer[] = [];
const outer = Buffer.alloc(blockBytes + 32);

/**
 * HMAC-SHA-256 (RFC 2104) of `prefix` and then `data`. For a short text it is two one-shot hashes,
 * because making an Hmac object costs more than both.
 */
export function hmac(
  key: Uint8Array,
  prefix: string,
  data: string | Uint8Array,
  encoding: "binary" | "base64url",
): string {
  // A UTF-16 unit takes at most three bytes.
  if (
    typeof data !== "string" ||
    key.length > blockBytes ||
    blockBytes + 3 * (prefix.length + data.length) > inner.length
  ) {
    return createHmac("sha256", key).update(prefix).update(data).digest(encoding);
  }
  for (let place = 0; place < blockBytes; place += 1) {
    const byte = place < key.length ? (key[place] ?? 0) : 0;
    inner[place] = byte ^ 0x36;
    outer[place] = byte ^ 0x5c;
  }
  const dataStart = blockBytes + (prefix ? inner.write(prefix, blockBytes) : 0);
  const end = dataStart + inner.write(data, dataStart);
  const view = innerViews[end] ?? inner.subarray(0, end);
  if (end < 2048) innerViews[end] = view;
  const innerHash = hash("sha256", view, "binary");
  for (let place = 0; place < 32; place += 1) outer[blockBytes + place] = innerHash.charCodeAt(place);
  return hash("sha256", outer, encoding);
}
