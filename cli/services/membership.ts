import { mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { listIfPresent } from "../../infra/files.js";
import { createHome, type Home } from "../../infra/home.js";
import { Contact } from "../../ingest/edge/remote/contact.js";
import { type Membership, writeMembership } from "../../ledger/team/membership.js";

/**
 * Makes a stopped home report to a ledger. The ledger's records are fetched and checked first, in a scratch folder,
 * so a failure changes nothing. `makeRoom` runs between the two. The spool and its numbers are kept.
 */
export async function adopt(home: Home, membership: Membership, makeRoom = (): void => {}): Promise<void> {
  createHome(home);
  const scratch = mkdtempSync(join(home.run, "joining-"));
  const trial = { ...home, edge: join(scratch, "edge"), vault: join(scratch, "vault") };
  mkdirSync(trial.edge);
  const contact = new Contact(trial, membership);
  try {
    await contact.sync();
    makeRoom();
    rmSync(join(home.edge, "drafts.json"), { force: true });
    for (const folder of ["edge", "vault"] as const) {
      mkdirSync(home[folder], { recursive: true, mode: 0o700 });
      for (const name of listIfPresent(trial[folder])) renameSync(join(trial[folder], name), join(home[folder], name));
    }
    writeMembership(home, membership);
  } finally {
    contact.stop();
    rmSync(scratch, { recursive: true, force: true });
  }
}
