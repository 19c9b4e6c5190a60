// Paths reveal project names, so they are never stored in the clear. The few that the edge must read again are
// encrypted under a key of its own, because the vault's private key may be locked or on another machine.
import { hmac } from "../../../ledger/keys/hmac.js";
import { seal, unseal } from "../../../ledger/vault/cipher.js";

const unbound = Buffer.alloc(0);

/** Encrypts a text. The key derives from `occasion` and the nonce is fixed, so never use one occasion for two texts. */
export function hide(digestKey: Uint8Array, occasion: string, text: string): string {
  return seal(keyFor(digestKey, occasion), 0, Buffer.from(text), unbound).toString("base64");
}

/** Decrypts what `hide` gave. It returns undefined if the key is wrong. */
export function reveal(digestKey: Uint8Array, occasion: string, hidden: string): string | undefined {
  try {
    return unseal(keyFor(digestKey, occasion), 0, Buffer.from(hidden, "base64"), unbound).toString();
  } catch {
    return undefined;
  }
}

function keyFor(digestKey: Uint8Array, occasion: string): Buffer {
  return Buffer.from(hmac(digestKey, "hidden path v1\0", occasion, "binary"), "latin1");
}
