import * as ed25519 from "@noble/ed25519";
import { sha256, sha512 } from "@noble/hashes/sha2.js";
import type { Primitives } from "./primitives.js";

ed25519.hashes.sha512 = sha512;

/** Pure JavaScript, for any runtime. */
export const portable: Primitives = {
  sha256,
  verifyEd25519(signature, message, publicKey) {
    try {
      // RFC 8032's rules rather than ZIP 215's. They also refuse a small-order key, which "signs" anything.
      return ed25519.verify(signature, message, publicKey, { zip215: false });
    } catch {
      return false;
    }
  },
};
