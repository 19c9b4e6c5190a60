import { createHmac, createPrivateKey, createPublicKey, randomBytes, sign } from "node:crypto";
import { existsSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { listIfPresent, readIfPresent, replaceFileSync, syncFolderSync } from "../../infra/files.js";
import { createHome, type Home, newerFormat } from "../../infra/home.js";
import { hasCode } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { type Checkpoint, signCheckpoint } from "../proofs/checkpoint.js";
import { formatChain, type KeyChain, newestKey } from "../proofs/key-chain.js";
import type { TreeHead } from "../proofs/merkle.js";
import { ed25519Algorithm, makeVerifier, type Signer, type Verifier } from "../proofs/note.js";
import { native } from "./native.js";
import { chainFile, damagedKeys, loadChain } from "./public-keys.js";
import { paddedCheckpoint, publishedFile } from "./published.js";

/** A home's private keys. */
export interface Keyring {
  readonly origin: string;
  readonly chain: KeyChain;
  readonly log: Signer;
  /** The retired key, for as long as it signs too because a witness lacks the new one. */
  readonly retiring: readonly Signer[];
  /** Keys that no logged rotation names yet. */
  readonly drafts: readonly Signer[];
  readonly auditor: Signer;
  /** The checkpoint of the archived log that this one follows, if any. */
  readonly previous: string | undefined;
  signCheckpoint(head: TreeHead): Checkpoint;
  /** A key for one purpose, from the home's secret. Rotating the signing key leaves it alone. */
  derive(purpose: string): Buffer;
  /** The key of an agent's digests. */
  digestKey(agent: string): Buffer;
  brokerPassword(user: string): string;
}

interface Secrets {
  readonly origin: string;
  readonly log: string;
  /** Signing keys made after `log`. The file keys/log.vkey says which one is current. */
  readonly laterKeys: readonly string[];
  readonly auditor: string;
  readonly secret: string;
  readonly previous?: string | undefined;
}

const secretsFile = "secrets.json";

/** Opens the home's keys, creating the home and the keys on first use. */
export function ensureKeyring(home: Home): Keyring {
  createHome(home);
  const isNew = listIfPresent(home.keys).length === 0 && !existsSync(join(home.log, "checkpoint"));
  if (isNew && !existsSync(home.link)) createKeys(home);
  return loadKeyring(home);
}

export function loadKeyring(home: Home): Keyring {
  const path = join(home.keys, secretsFile);
  // A rotation may pass between the two reads, so only a second miss counts as damage.
  const read = (): Keyring | undefined => keyringOf(loadChain(home), parseSecrets(path));
  const keyring = read() ?? read();
  if (keyring) return keyring;
  throw damagedKeys(path);
}

/** The log's current public key. */
export function loadVerifier(home: Home): Verifier {
  return newestKey(loadChain(home));
}

/** Saves one more private key for the log. It signs nothing until a rotation to it is logged. */
export function addLogKey(home: Home): Signer {
  const secrets = parseSecrets(join(home.keys, secretsFile));
  const seed = randomSeed();
  writeSecrets(home.keys, { ...secrets, laterKeys: [...secrets.laterKeys, seed] });
  return seededSigner(secrets.origin, seed);
}

/** Removes every other private key of the log. */
export function keepLogKeys(home: Home, kept: readonly Signer[]): void {
  const secrets = parseSecrets(join(home.keys, secretsFile));
  const [log, ...laterKeys] = [secrets.log, ...secrets.laterKeys].filter((seed) =>
    kept.some(({ verifier }) => verifier.text === seededSigner(secrets.origin, seed).verifier.text),
  );
  if (log) writeSecrets(home.keys, { ...secrets, log, laterKeys });
}

/**
 * Creates keys for a new log with a random origin, unless another process just has. A log that
 * follows an archived one cites its checkpoint, and keeps its secret so that digests still compare.
 */
export function createKeys(home: Home, follows?: { keys: string; checkpoint: string | undefined }): void {
  const secrets: Secrets = {
    origin: `evidence-ledger/${randomBytes(12).toString("hex")}`,
    log: randomSeed(),
    laterKeys: [],
    auditor: randomSeed(),
    secret: (follows && salvagedSecret(follows.keys)) ?? randomSeed(),
    previous: follows?.checkpoint,
  };
  const log = seededSigner(secrets.origin, secrets.log);
  const empty = signCheckpoint(secrets.origin, { size: 0, root: native.sha256(new Uint8Array()) }, [log]);
  const draft = mkdtempSync(`${home.keys}-`);
  try {
    writeSecrets(draft, secrets);
    replaceFileSync(join(draft, chainFile), formatChain([log]));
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

function randomSeed(): string {
  return randomBytes(32).toString("base64");
}

function seededSigner(name: string, seed: string): Signer {
  return signerOf(name, Buffer.from(seed, "base64"));
}

function writeSecrets(folder: string, secrets: Secrets): void {
  const file = { version: 1, ...secrets, check: checkOf(secrets) };
  replaceFileSync(join(folder, secretsFile), `${JSON.stringify(file, null, 2)}\n`);
}

function keyringOf(chain: KeyChain, { origin, previous, ...seeds }: Secrets): Keyring | undefined {
  const held = [seeds.log, ...seeds.laterKeys].map((seed) => seededSigner(origin, seed));
  const placeOf = (signer: Signer): number => chain.findIndex(({ verifier }) => verifier.text === signer.verifier.text);
  const log = held.find((signer) => placeOf(signer) === chain.length - 1);
  if (!log) return undefined;
  const retiring = held.filter((signer) => signer !== log && placeOf(signer) >= 0);
  const secret = Buffer.from(seeds.secret, "base64");
  const derive = (purpose: string): Buffer => createHmac("sha256", secret).update(purpose).digest();
  return {
    origin,
    previous,
    chain,
    log,
    retiring,
    drafts: held.filter((signer) => placeOf(signer) < 0),
    auditor: seededSigner(`${origin}/auditor`, seeds.auditor),
    signCheckpoint: (head) => signCheckpoint(origin, head, [log, ...retiring]),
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
  if (!isObject(file)) throw damagedKeys(path);
  if (Number(file.version) > 1) throw newerFormat(path, file.version);
  const secrets = {
    origin: String(file.origin),
    log: String(file.log),
    laterKeys: Array.isArray(file.laterKeys) ? file.laterKeys.map(String) : [],
    auditor: String(file.auditor),
    secret: String(file.secret),
    previous: typeof file.previous === "string" ? file.previous : undefined,
  };
  if (file.check !== checkOf(secrets)) throw damagedKeys(path);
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
function checkOf({ origin, log, auditor, secret, laterKeys }: Secrets): string {
  return Buffer.from(native.sha256(Buffer.from([origin, log, auditor, secret, ...laterKeys].join("\n")))).toString(
    "base64",
  );
}
