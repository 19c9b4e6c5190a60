// keys/log.vkey holds the log's public keys. A rotation replaces it before the new key signs anything,
// so a reader who reads a checkpoint first, and this file second, always has the key for it.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { readIfPresent } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { type KeyChain, parseChain } from "../proofs/key-chain.js";
import { whyNoLog } from "../team/membership.js";
import { native } from "./native.js";

export const chainFile = "log.vkey";

export function loadChain(home: Home): KeyChain {
  const path = join(home.keys, chainFile);
  const text = readIfPresent(path)?.toString();
  if (text === undefined) refuseLinked(home);
  if (text === undefined && !existsSync(join(home.log, "checkpoint"))) {
    throw new LedgerError(
      "not_found",
      `there is no ledger in ${home.root} yet. Run "ledger setup" to start recording, or "ledger up" to start an empty one, or name another home with --home.`,
    );
  }
  try {
    return parseChain(native, text ?? "");
  } catch {
    throw damagedKeys(path);
  }
}

/** For what only the home that holds the log can do. */
export function refuseLinked(home: Home): void {
  if (!existsSync(home.link)) return;
  throw new LedgerError(
    "not_found",
    `${whyNoLog(home)} Run this on your team's server, or as the user who keeps the ledger.`,
  );
}

export function damagedKeys(path: string): LedgerError {
  return new LedgerError(
    "untrusted_key",
    `${path} is missing or damaged. Restore it from a backup, or run "ledger up --new-log".`,
  );
}
