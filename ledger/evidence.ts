import type { Home } from "../infra/home.js";
import { type Manifest, openManifest, readManifest } from "./index/manifest.js";
import { IndexReader } from "./index/reader.js";
import { auditorIn } from "./keys/genesis.js";
import { native } from "./keys/native.js";
import { loadChain } from "./keys/public-keys.js";
import { openLog, type SignedLog } from "./log/open.js";
import { type KeyChain, keyAt } from "./proofs/key-chain.js";
import type { Verifier } from "./proofs/note.js";
import { foldRecords, type RecordFold } from "./state/record.js";

/** A home's evidence as of one signed checkpoint. Whatever is read through it has been proved. */
export interface Evidence extends SignedLog {
  readonly chain: KeyChain;
  /** The key in force at the checkpoint. */
  readonly verifier: Verifier;
  readonly manifest: Manifest | undefined;
  readonly find: IndexReader;
}

/** Opens a home for reading, with its services up or down. It needs no private key, and changes nothing. */
export function openEvidence(home: Home): Evidence {
  // The manifest is read before the checkpoint, so that it cannot be newer than the checkpoint.
  const signedManifest = readManifest(home.index);
  const signed = openLog(home);
  const chain = loadChain(home);
  const verifier = keyAt(chain, signed.checkpoint.size);
  const { log } = signed;
  const manifest = log.size === 0 ? undefined : openManifest(signedManifest, auditorIn(native, log.entry(0)), log);
  return { ...signed, chain, verifier, manifest, find: new IndexReader(home.index, manifest, log) };
}

/** The state that the log's records add up to. */
export function readRecords<State>(evidence: Pick<Evidence, "find">, fold: RecordFold<State>): State {
  return foldRecords(fold, evidence.find.records(fold.types));
}
