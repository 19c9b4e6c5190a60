// A role key's passphrase, and how a joined machine turns an invitation's role into a key.
import type { Home } from "../infra/home.js";
import { Connection } from "../ingest/edge/remote/connection.js";
import { enrolledShape } from "../ledger/sign-in/protocol.js";
import { newRoleKey, type RoleKeyFile, writeRoleKey } from "../ledger/sign-in/role-key.js";
import type { InvitationText } from "../ledger/team/invitation.js";
import type { Joined } from "../ledger/team/membership.js";
import { LedgerError } from "../proto/errors.js";
import { usage } from "./invocation.js";
import { askHidden } from "./passphrase.js";

export const rolePassphraseVariable = "LEDGER_ROLE_PASSPHRASE";

/** An agent can copy the key's file, and guess at its leisure. */
const shortestPassphrase = 10;

export function canAskPassphrase(): boolean {
  return Boolean(process.env[rolePassphraseVariable] || process.stdin.isTTY);
}

export async function askPassphrase(prompt = "Passphrase of your role key: "): Promise<string> {
  if (canAskPassphrase()) return process.env[rolePassphraseVariable] || askHidden(prompt);
  throw new LedgerError(
    "sign_in_refused",
    `this needs the passphrase of a role key. Use a terminal, or set ${rolePassphraseVariable} where no agent can see it.`,
  );
}

export async function makeRoleKey(): Promise<RoleKeyFile> {
  const passphrase = await askPassphrase("Choose a passphrase for your role key: ");
  if ([...passphrase].length < shortestPassphrase)
    throw usage(`the passphrase is too short. Choose one of at least ${shortestPassphrase} characters.`);
  if (passphrase !== (await askPassphrase("Again: "))) throw usage("the two passphrases differ. Try again.");
  return newRoleKey(passphrase);
}

/** Gives the role that the key now holds. A key that the home had before is replaced only once that has worked. */
export async function acceptRole(home: Home, joined: Joined, { url, secret }: InvitationText, file: RoleKeyFile) {
  if (url !== joined.url) throw usage(`that invitation is for ${url}, and this machine has joined ${joined.url}.`);
  const connection = new Connection({ url, certificate: joined.certificate, lease: secret });
  const body = { key: file.key };
  const enrolled = await connection.ask("/role-keys", enrolledShape, { body }).finally(() => connection.reset());
  writeRoleKey(home, file);
  return enrolled;
}
