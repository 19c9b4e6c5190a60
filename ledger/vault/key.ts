// vault/key.json holds the vault's public key, and its private key wrapped by a passphrase or by the home's secret.
import { createPrivateKey, hkdfSync, type KeyObject, randomBytes, scryptSync } from "node:crypto";
import { join } from "node:path";
import { createOnce, readIfPresent, replaceFileSync } from "../../infra/files.js";
import { type Home, newerFormat } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { ensureKeyring, loadKeyring } from "../keys/keyring.js";
import { newKeyPair, publicKeyBytes, seal, unseal } from "./cipher.js";

export const passphraseVariable = "LEDGER_VAULT_PASSPHRASE";

export interface VaultKey {
  readonly publicKey: Buffer;
  readonly hasPassphrase: boolean;
  readonly salt: Buffer;
  readonly wrapped: Buffer;
}

export function readVaultKey(home: Home): VaultKey | undefined {
  const text = readIfPresent(pathOf(home))?.toString();
  if (text === undefined) return undefined;
  let file: unknown;
  try {
    file = JSON.parse(text);
  } catch {
    throw damaged(home);
  }
  if (!isObject(file)) throw damaged(home);
  if (Number(file.version) > 1) throw newerFormat(pathOf(home), file.version);
  const bytes = (value: unknown): Buffer => Buffer.from(String(value), "base64");
  const publicKey = bytes(file.publicKey);
  if (publicKey.length !== publicKeyBytes) throw damaged(home);
  return { publicKey, hasPassphrase: file.passphrase === true, salt: bytes(file.salt), wrapped: bytes(file.wrapped) };
}

/** Returns the vault's key, creating it if there is none. `passphrase` is used only when the key is created. */
export function ensureVaultKey(home: Home, passphrase?: string): VaultKey {
  const existing = readVaultKey(home);
  if (existing) return existing;
  ensureKeyring(home);
  const { publicKey, privateKey } = newKeyPair();
  createOnce(pathOf(home), keyFile(home, publicKey, privateKey, passphrase));
  return ensureVaultKey(home);
}

/** Sets, changes or removes the passphrase. No content needs sealing again. */
export function rewrapVaultKey(home: Home, key: VaultKey, privateKey: KeyObject, passphrase: string | undefined): void {
  replaceFileSync(pathOf(home), keyFile(home, key.publicKey, privateKey, passphrase));
}

export function unwrapVaultKey(home: Home, key: VaultKey, passphrase?: string): KeyObject {
  const wrapping = wrappingKey(home, key.salt, key.hasPassphrase ? passphrase : undefined);
  try {
    return importPrivateKey(unseal(wrapping, 0, key.wrapped, key.publicKey));
  } catch {
    if (!key.hasPassphrase) throw damaged(home);
    throw new LedgerError("vault_locked", "that is not the vault's passphrase. Try again.");
  }
}

export function exportPrivateKey(key: KeyObject): Buffer {
  return key.export({ format: "der", type: "pkcs8" });
}

export function importPrivateKey(der: Buffer): KeyObject {
  return createPrivateKey({ key: der, format: "der", type: "pkcs8" });
}

function keyFile(home: Home, publicKey: Buffer, privateKey: KeyObject, passphrase: string | undefined): string {
  const salt = randomBytes(32);
  const file = {
    version: 1,
    publicKey: publicKey.toString("base64"),
    passphrase: Boolean(passphrase),
    salt: salt.toString("base64"),
    wrapped: seal(wrappingKey(home, salt, passphrase), 0, exportPrivateKey(privateKey), publicKey).toString("base64"),
  };
  return `${JSON.stringify(file, null, 2)}\n`;
}

function wrappingKey(home: Home, salt: Buffer, passphrase: string | undefined): Buffer {
  if (passphrase) return scryptSync(passphrase.normalize("NFKC"), salt, 32, { N: 2 ** 17, maxmem: 2 ** 28 });
  return Buffer.from(hkdfSync("sha256", loadKeyring(home).derive("vault key v1"), salt, "", 32));
}

function pathOf(home: Home): string {
  return join(home.vault, "key.json");
}

function damaged(home: Home): LedgerError {
  return new LedgerError(
    "vault_damaged",
    `${pathOf(home)} is damaged, or from another home. Restore it from a backup.`,
  );
}
