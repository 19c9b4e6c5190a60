// The digest that stands in the log for a piece of content. It is pure, so a browser can check it too.
import { toBase64 } from "../../proto/base64.js";
import type { Event } from "../../proto/event.js";
import { concat, type Primitives } from "../proofs/primitives.js";

/** An event's reference to content in the vault. */
export type Content = NonNullable<Event["content"]>[number];

export const saltBytes = 32;

/** The salt is stored only with the ciphertext, so after an erasure nobody can test a guess. */
export function contentDigest(crypto: Pick<Primitives, "sha256">, salt: Uint8Array, bytes: Uint8Array): string {
  return writtenDigest(crypto.sha256(concat(salt, bytes)));
}

/** How the log writes the SHA-256 of a salt and its content. */
export function writtenDigest(sha256: Uint8Array): string {
  const base64 = toBase64(sha256);
  return `salted-sha256:${base64.slice(0, 43).replaceAll("+", "-").replaceAll("/", "_")}`;
}

/** Whether these are the bytes that a reference names. A salt of any other length could move bytes out of sight. */
export function contentHolds(
  crypto: Pick<Primitives, "sha256">,
  content: Content,
  salt: Uint8Array,
  bytes: Uint8Array,
): boolean {
  return salt.length === saltBytes && contentDigest(crypto, salt, bytes) === content.digest;
}
