// Content is sealed to the vault's public key, so capture needs no secret and goes on while the vault is locked.
// Each pack has an AES-256-GCM key of its own, agreed over X25519.
import * as crypto from "node:crypto";

export const publicKeyBytes = 32;
export const tagBytes = 16;

export function newKeyPair(): { publicKey: Buffer; privateKey: crypto.KeyObject } {
  const { publicKey, privateKey } = crypto.generateKeyPairSync("x25519");
  return { publicKey: publicKey.export({ format: "der", type: "spki" }).subarray(-publicKeyBytes), privateKey };
}

/** The key that the holders of two key pairs share. */
export function agreedKey(privateKey: crypto.KeyObject, theirs: Buffer): Buffer {
  const jwk = { kty: "OKP", crv: "X25519", x: theirs.toString("base64url") };
  const shared = crypto.diffieHellman({ privateKey, publicKey: crypto.createPublicKey({ format: "jwk", key: jwk }) });
  return Buffer.from(crypto.hkdfSync("sha256", shared, "", "evidence-ledger vault pack v1", 32));
}

/** The tag, then the ciphertext. A key must never see one `counter` twice. */
export function seal(key: Buffer, counter: number, plain: Buffer, bound: Buffer): Buffer {
  const cipher = crypto.createCipheriv("aes-256-gcm", key, nonceOf(counter)).setAAD(bound);
  const sealed = cipher.update(plain);
  cipher.final();
  return Buffer.concat([cipher.getAuthTag(), sealed]);
}

/**
 * `seal`, for a text that is too large to hold. The tag comes first, so `read` is called twice, and must give the same
 * bytes each time.
 */
export async function* sealSteps(
  key: Buffer,
  counter: number,
  read: () => AsyncIterable<Buffer>,
  bound: Buffer,
): AsyncGenerator<Buffer> {
  const begin = (): crypto.CipherGCM => crypto.createCipheriv("aes-256-gcm", key, nonceOf(counter)).setAAD(bound);
  const [forTag, forText] = [begin(), begin()];
  for await (const step of read()) forTag.update(step);
  forTag.final();
  yield forTag.getAuthTag();
  for await (const step of read()) yield forText.update(step);
}

/** Throws unless `sealed` and `bound` are as they were sealed. */
export function unseal(key: Buffer, counter: number, sealed: Buffer, bound: Buffer): Buffer {
  const cipher = crypto.createDecipheriv("aes-256-gcm", key, nonceOf(counter), { authTagLength: tagBytes });
  const plain = cipher.setAAD(bound).setAuthTag(sealed.subarray(0, tagBytes)).update(sealed.subarray(tagBytes));
  cipher.final();
  return plain;
}

function nonceOf(counter: number): Buffer {
  const nonce = Buffer.alloc(12);
  nonce.writeUInt32BE(counter, 8);
  return nonce;
}
