import type { Home } from "../../../infra/home.js";
import { openEvidence, readRecords } from "../../../ledger/evidence.js";
import { readPublished } from "../../../ledger/keys/published.js";
import type { Lease } from "../../../ledger/state/leases.js";
import { erasureFold } from "../../../ledger/vault/erasures.js";
import { privateKeyOf } from "../../../ledger/vault/reader.js";
import type { Heartbeat } from "./replies.js";

/** An erasure is logged first and carried out after, so a page reads again once that has had time. */
const settleMillis = 3000;
const lookEveryMillis = 1000;

/** Answers every open tab's poll. However many there are, it looks at the vault once a second at most. */
export function heartbeats(home: Home): (lease: Lease) => Promise<Heartbeat> {
  let looked = { at: 0, version: Promise.resolve("") };
  return async ({ scopes, signIn }) => {
    const beat = { size: readPublished(home).size, scopes, isSignIn: signIn !== undefined };
    if (!signIn && !scopes.includes("vault:read") && !scopes.includes("details:read")) return { ...beat, vault: "" };
    if (Date.now() - looked.at > lookEveryMillis) looked = { at: Date.now(), version: vaultVersion(home) };
    return { ...beat, vault: await looked.version };
  };
}

async function vaultVersion(home: Home): Promise<string> {
  const erasures = readRecords(openEvidence(home), erasureFold);
  const settled = erasures.filter(({ at }) => Date.now() - at > settleMillis);
  const isLocked = (await privateKeyOf(home)) === "locked";
  return `${erasures.length} ${settled.length} ${isLocked}`;
}
