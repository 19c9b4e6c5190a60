import type { KeyObject } from "node:crypto";
import { existsSync } from "node:fs";
import type { Home } from "../../infra/home.js";
import { askSocket, isDown } from "../../infra/socket.js";
import { refuseLinked } from "../../ledger/keys/public-keys.js";
import {
  ensureVaultKey,
  exportPrivateKey,
  passphraseVariable,
  readVaultKey,
  rewrapVaultKey,
  unwrapVaultKey,
  type VaultKey,
} from "../../ledger/vault/key.js";
import { LedgerError } from "../../proto/errors.js";
import { parseDurationMillis } from "../../proto/time.js";
import { type Invocation, usage } from "../invocation.js";
import { askHidden } from "../passphrase.js";
import { ensureUp } from "../services/control.js";

const newVariable = "LEDGER_VAULT_NEW_PASSPHRASE";
const noPassphrase = 'The vault has no passphrase, so the home\'s owner can read it. "ledger vault init" sets one.';

const keptElsewhere =
  "This home keeps no vault, so nothing was unlocked. Run this on the machine that keeps the ledger.";

export async function init({ home, options, print }: Invocation<{ passphrase: boolean }>): Promise<void> {
  const key = readVaultKey(home);
  const privateKey = key && (await unwrapped(home, key));
  const passphrase = options.passphrase ? await newPassphrase() : undefined;
  const current = key ?? ensureVaultKey(home, passphrase);
  // A capture may have made the key while the person typed.
  if (privateKey || current.hasPassphrase !== Boolean(passphrase))
    rewrapVaultKey(home, current, privateKey ?? (await unwrapped(home, current)), passphrase);
  await forgetKey(home);
  const locked = Boolean(passphrase);
  const advice = 'Capture goes on; reading needs "ledger vault unlock". Nothing can recover a lost passphrase.';
  print({ passphrase: locked, locked }, () => [locked ? `The vault is locked. ${advice}` : noPassphrase]);
}

export async function unlock({ home, options, print }: Invocation<{ ttl?: string }>): Promise<void> {
  const millis = options.ttl === undefined ? undefined : parseDurationMillis(options.ttl);
  const key = readVaultKey(home);
  if (!key?.hasPassphrase)
    return print({ locked: false, until: null }, () => [existsSync(home.link) ? keptElsewhere : noPassphrase]);
  const held = exportPrivateKey(await unwrapped(home, key)).toString("base64");
  await ensureUp(home);
  const until = millis && Date.now() + millis;
  await askSocket(home.ingestSocket, "/vault/key", { key: held, until });
  const end = until ? new Date(until).toISOString() : null;
  print({ locked: false, until: end }, () => [`Unlocked until ${end ?? '"ledger vault lock"'}, or the services stop.`]);
}

export async function lock({ home, print }: Invocation<unknown>): Promise<void> {
  refuseLinked(home);
  if (!readVaultKey(home)?.hasPassphrase)
    throw new LedgerError(
      "not_found",
      'the vault has no passphrase to lock it with. Set one with "ledger vault init".',
    );
  await forgetKey(home);
  print({ locked: true }, () => ["The vault is locked. Capture goes on."]);
}

async function forgetKey(home: Home): Promise<void> {
  await askSocket(home.ingestSocket, "/vault/key", {}).catch(
    (error: unknown) => isDown(error) || Promise.reject(error),
  );
}

async function unwrapped(home: Home, key: VaultKey): Promise<KeyObject> {
  if (!key.hasPassphrase) return unwrapVaultKey(home, key);
  if (!process.env[passphraseVariable] && !process.stdin.isTTY)
    throw new LedgerError("vault_locked", `this needs the passphrase. Set ${passphraseVariable}, or use a terminal.`);
  return unwrapVaultKey(home, key, process.env[passphraseVariable] || (await askHidden("Passphrase: ")));
}

async function newPassphrase(): Promise<string | undefined> {
  const given = process.env[newVariable] || process.env[passphraseVariable];
  if (given || !process.stdin.isTTY) return given || undefined;
  const typed = await askHidden("New passphrase: ");
  if (typed === "") throw usage("the passphrase is empty. Type one, or give --no-passphrase.");
  if (typed !== (await askHidden("Again: "))) throw usage("the two passphrases differ. Try again.");
  return typed;
}
