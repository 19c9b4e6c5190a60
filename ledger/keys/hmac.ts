import { createHmac, hash } from "node:crypto";

const blockBytes = 64;
const inner = Buffer.alloc(8192);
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
  const dataStart = blockBytes + inner.write(prefix, blockBytes);
  const end = dataStart + inner.write(data, dataStart);
  outer.write(hash("sha256", inner.subarray(0, end), "binary"), blockBytes, "latin1");
  return hash("sha256", outer, encoding);
}
