// An approver's private key is a file of their own. The ledger never keeps it.
import { randomBytes } from "node:crypto";
import { LedgerError } from "../../proto/errors.js";
import type { Signer } from "../proofs/note.js";
import { signerOf } from "./keyring.js";

const heading = "evidence-ledger approver 1";

export function newApprover(name: string): { signer: Signer; text: string } {
  if (!/^[\w.@-]{1,64}$/.test(name)) {
    throw new LedgerError(
      "usage",
      `${JSON.stringify(name)} is not an approver's name. Use up to 64 letters, digits and ".", "@", "_" or "-".`,
    );
  }
  const seed = randomBytes(32);
  return { signer: signerOf(name, seed), text: `${heading}\n${name} ${seed.toString("base64")}\n` };
}

export function parseApprover(text: string, path: string): Signer {
  const [, name, seed] = new RegExp(`^${heading}\\s+([\\w.@-]+) ([\\w+/]{43}=)$`).exec(text.trim()) ?? [];
  if (name && seed) return signerOf(name, Buffer.from(seed, "base64"));
  throw new LedgerError(
    "file_unreadable",
    `${path} is not an approver's key. Give the file that "ledger approvals keygen" wrote.`,
  );
}
