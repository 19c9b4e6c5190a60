// role-key.json holds a person's own key, under their passphrase. An agent can read the file, and cannot use it.
import { randomBytes, scryptSync } from "node:crypto";
import { join } from "node:path";
import * as z from "zod/mini";
import { readIfPresent, replaceFileSync } from "../../infra/files.js";
import { type Home, newerFormat } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { parsedJson } from "../../proto/json.js";
import { signerOf } from "../keys/keyring.js";
import type { Signer } from "../proofs/note.js";
import { seal, unseal } from "../vault/cipher.js";

const fileShape = z.object({ version: z.literal(1), key: z.string(), salt: z.string(), sealed: z.string() });

/** `key` is the verifier key. */
export type RoleKeyFile = z.infer<typeof fileShape>;

const keyName = "role-key";

export const roleKeyPath = (home: Home): string => join(home.root, "role-key.json");

export function newRoleKey(passphrase: string): RoleKeyFile {
  const [seed, salt] = [randomBytes(32), randomBytes(32)];
  const key = signerOf(keyName, seed).verifier.text;
  const sealed = seal(wrappingKey(passphrase, salt), 0, seed, Buffer.from(key));
  return { version: 1, key, salt: salt.toString("base64"), sealed: sealed.toString("base64") };
}

export function writeRoleKey(home: Home, file: RoleKeyFile): void {
  replaceFileSync(roleKeyPath(home), `${JSON.stringify(file, null, 2)}\n`);
}

export function readRoleKey(home: Home): RoleKeyFile | undefined {
  const bytes = readIfPresent(roleKeyPath(home));
  if (!bytes) return undefined;
  const json = parsedJson(bytes);
  const file = fileShape.safeParse(json).data;
  if (file) return file;
  const version = z.object({ version: z.number() }).safeParse(json).data?.version ?? 0;
  if (version > 1) throw newerFormat(roleKeyPath(home), version);
  throw new LedgerError("home_invalid", `${roleKeyPath(home)} is damaged. Delete it, and ask for a new invitation.`);
}

export function unlockRoleKey({ key, salt, sealed }: RoleKeyFile, passphrase: string): Signer {
  const wrapping = wrappingKey(passphrase, Buffer.from(salt, "base64"));
  try {
    return signerOf(keyName, unseal(wrapping, 0, Buffer.from(sealed, "base64"), Buffer.from(key)));
  } catch {
    throw new LedgerError("sign_in_refused", "that is not the passphrase of your role key. Try again.");
  }
}

function wrappingKey(passphrase: string, salt: Buffer): Buffer {
  return scryptSync(passphrase.normalize("NFKC"), salt, 32, { N: 2 ** 17, maxmem: 2 ** 28 });
}
