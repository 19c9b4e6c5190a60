import { createHmac, createPrivateKey, createPublicKey, randomBytes, sign } from "node:crypto";
import { existsSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { listIfPresent, readIfPresent, replaceFileSync, syncFolderSync } from "../../infra/files.js";
import { createHome, type Home, newerFormat } from "../../infra/home.js";
import { hasCode, LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { type Checkpoint, signCheckpoint } from "../proofs/checkpoint.js";
import type { TreeHead } from "../proofs/merkle.js";
import { ed25519Algorithm, makeVerifier, parseVerifier, type Signer, type Verifier } from "../proofs/note.js";
import { native } from "./native.js";
import { paddedCheckpoint, publishedFile } from "./published.js";

/** A home's private keys. */
export interface Keyring {
  readonly origin: string;
  readonly log: Signer;
  readonly auditor: Signer;
  /** The checkpoint of the archived log that this one follows, if any. */
  readonly previous: string | undefined;
  signCheckpoint(head: TreeHead): Checkpoint;
  /** A key for one purpose, from the home's secret. Rotating the signing keys leaves it alone. */
  derive(purpose: string): Buffer;
  /** The key of an agent's digests. */
  digestKey(agent: string): Buffer;
  brokerPassword(user: string): string;
}

interface Secrets {
  readonly origin: string;
  readonly log: string;
  readonly auditor: string;
  readonly secret: string;
  readonly previous?: string | undefined;
}

const secretsFile = "secrets.json";
const verifierFile = "log.vkey";

/** Opens the home's keys, creating the home and the keys on first use. */
export function ensureKeyring(home: Home): Keyring {
  createHome(home);
  if (listIfPresent(home.keys).length === 0 && !existsSync(join(home.log, "checkpoint"))) createKeys(home);
  return loadKeyring(home);
}

export function loadKeyring(home: Home): Keyring {
  const path = join(home.keys, secretsFile);
  const keyring = keyringOf(parseSecrets(path));
  if (keyring.log.verifier.text === loadVerifier(home).text) return keyring;
  throw damaged(path);
}

/** The log's public key, which is all that reading needs. */
export function loadVerifier(home: Home): Verifier {
  const path = join(home.keys, verifierFile);
  const text = readIfPresent(path)?.toString();
  if (text === undefined && !existsSync(join(home.log, "checkpoint"))) {
    throw new LedgerError(
      "not_found",
      `there is no ledger in ${home.root} yet. Run "ledger up", or name another home with --home.`,
    );
  }
  try {
    return parseVerifier(native, text ?? "");
  } catch {
    throw damaged(path);
  }
}

/**
 * Creates keys for a new log with a random origin, unless another process just has. A log that
 * follows an archived one cites its checkpoint, and keeps its secret so that digests still compare.
 */
export function createKeys(home: Home, follows?: { keys: string; checkpoint: string | undefined }): void {
  const random = (): string => randomBytes(32).toString("base64");
  const secrets: Secrets = {
    origin: `evidence-ledger/${randomBytes(12).toString("hex")}`,
    log: random(),
    auditor: random(),
    secret: (follows && salvagedSecret(follows.keys)) ?? random(),
    previous: follows?.checkpoint,
  };
  const keyring = keyringOf(secrets);
  const empty = keyring.signCheckpoint({ size: 0, root: native.sha256(new Uint8Array()) });
  const draft = mkdtempSync(`${home.keys}-`);
  try {
    replaceFileSync(
      join(draft, secretsFile),
      `${JSON.stringify({ version: 1, ...secrets, check: checkOf(secrets) }, null, 2)}\n`,
    );
    replaceFileSync(join(draft, verifierFile), `${keyring.log.verifier.text}\n`);
    replaceFileSync(join(draft, publishedFile), paddedCheckpoint(empty));
    renameSync(draft, home.keys);
    syncFolderSync(home.root);
  } catch (error) {
    rmSync(draft, { recursive: true, force: true });
    if (!hasCode(error, "ENOTEMPTY", "EEXIST")) throw error;
  }
}

/** A signer from a 32-byte Ed25519 seed. */
export function signerOf(name: string, seed: Uint8Array, algorithm = ed25519Algorithm): Signer {
  const pkcs8Prefix = Buffer.from("302e020100300506032b657004220420", "hex");
  const key = createPrivateKey({ key: Buffer.concat([pkcs8Prefix, seed]), format: "der", type: "pkcs8" });
  const publicKey = createPublicKey(key).export({ format: "der", type: "spki" }).subarray(-32);
  return { verifier: makeVerifier(native, name, publicKey, algorithm), sign: (message) => sign(null, message, key) };
}

function keyringOf({ origin, previous, ...seeds }: Secrets): Keyring {
  const log = signerOf(origin, Buffer.from(seeds.log, "base64"));
  const secret = Buffer.from(seeds.secret, "base64");
  const derive = (purpose: string): Buffer => createHmac("sha256", secret).update(purpose).digest();
  return {
    origin,
    previous,
    log,
    auditor: signerOf(`${origin}/auditor`, Buffer.from(seeds.auditor, "base64")),
    signCheckpoint: (head) => signCheckpoint(origin, head, [log]),
    derive,
    digestKey: (agent) => derive(`digest key v1\0${agent}`),
    brokerPassword: (user) => derive(`broker password v1\0${user}`).toString("hex"),
  };
}

function parseSecrets(path: string): Secrets {
  let file: unknown;
  try {
    file = JSON.parse(readIfPresent(path)?.toString() ?? "");
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  if (!isObject(file)) throw damaged(path);
  if (Number(file.version) > 1) throw newerFormat(path, file.version);
  const secrets = {
    origin: String(file.origin),
    log: String(file.log),
    auditor: String(file.auditor),
    secret: String(file.secret),
    previous: typeof file.previous === "string" ? file.previous : undefined,
  };
  if (file.check !== checkOf(secrets)) throw damaged(path);
  return secrets;
}

function salvagedSecret(keys: string): string | undefined {
  try {
    return parseSecrets(join(keys, secretsFile)).secret;
  } catch {
    return undefined;
  }
}

/** Any 32 bytes make a valid key, so only a checksum shows that one has been damaged. */
function checkOf({ origin, log, auditor, secret }: Secrets): string {
  return Buffer.from(native.sha256(Buffer.from([origin, log, auditor, secret].join("\n")))).toString("base64");
}

function damaged(path: string): LedgerError {
  return new LedgerError(
    "untrusted_key",
    `${path} is missing or damaged. Restore it from a backup, or run "ledger up --new-log".`,
  );
}
