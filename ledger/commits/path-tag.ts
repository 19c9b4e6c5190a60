import { hmac } from "../keys/hmac.js";

/**
 * A short keyed digest of a path. A note's name lists those of its changes, in order, so that a commit's changes are
 * found in the log without opening the whole vault.
 */
export function pathTag(digestKey: Uint8Array, path: string): string {
  return hmac(digestKey, "path tag v1\0", path, "base64url").slice(0, 6);
}
