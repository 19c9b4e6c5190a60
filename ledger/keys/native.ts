import { createPublicKey, hash, verify } from "node:crypto";
import type { Primitives } from "../proofs/primitives.js";

/** Node's own cryptography, ten times faster than the portable kind. For the home's own keys. */
export const native: Primitives = {
  // crypto.hash is three times faster when it returns a string.
  sha256: (data) => hashAsBytes(hash("sha256", data, "binary")),
  verifyEd25519(signature, message, publicKey) {
    const key = createPublicKey({
      format: "jwk",
      key: { kty: "OKP", crv: "Ed25519", x: Buffer.from(publicKey).toString("base64url") },
    });
    return verify(null, message, key, signature);
  },
};

/** The bytes of a hash that is held one to a character. For so few, a loop is quicker than `Buffer.from`. */
export function hashAsBytes(binary: string): Buffer {
  const bytes = Buffer.allocUnsafe(binary.length);
  for (let place = 0; place < binary.length; place += 1) bytes[place] = binary.charCodeAt(place);
  return bytes;
}
