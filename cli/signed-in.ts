// How a command speaks to the server as a person. What `ledger login` keeps can only read, because an agent can read
// the home. To approve or to administer, a command signs in again, holds the token in memory, and signs out again.
import { hash } from "node:crypto";
import { existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod/mini";
import type { Home } from "../infra/home.js";
import { type Address, Connection } from "../ingest/edge/remote/connection.js";
import { loadVerifier } from "../ledger/keys/keyring.js";
import { refuseLinked } from "../ledger/keys/public-keys.js";
import { signText } from "../ledger/proofs/signed-text.js";
import { keptSignIn } from "../ledger/sign-in/kept.js";
import { codeMillis, signInText, terminalShape, type Wanted, type Who, whoShape } from "../ledger/sign-in/protocol.js";
import { readRoleKey, unlockRoleKey } from "../ledger/sign-in/role-key.js";
import { newToken } from "../ledger/state/tokens.js";
import { type Joined, readMembership, whyNoLog } from "../ledger/team/membership.js";
import { hasCode, LedgerError } from "../proto/errors.js";
import { say } from "./output/terminal.js";
import { askPassphrase } from "./role-key.js";

export interface SignedIn {
  readonly token: string;
  readonly who: Who;
  readonly url: string;
  /** Its paths are those of the bridge, such as "/api/v1/sql". */
  readonly server: Connection;
}

export const anything = z.object({});

const actingMillis = 15 * 60_000;

/** This machine's membership, if it has joined a team. */
export function joinedOf(home: Home): Joined | undefined {
  const membership = readMembership(home);
  if (membership?.version === 1) refuseLinked(home);
  return membership?.version === 2 ? membership : undefined;
}

export function serverAt({ url, certificate }: Address, token?: string): Connection {
  return new Connection({ url, certificate, lease: token, prefix: "" });
}

/** With the home's role key if it has one, and otherwise at the team's provider. */
export async function signIn(home: Home, terms: Omit<Wanted, "tokenHash">): Promise<SignedIn> {
  const [joined, file] = [joinedOf(home), readRoleKey(home)];
  const token = newToken();
  const wanted = { ...terms, tokenHash: hash("sha256", token) };
  if (joined && !file) return signInByBrowser(joined, token, wanted);
  if (!file)
    throw new LedgerError(
      "sign_in_refused",
      'this home has no role key. Make one with "ledger roles add EMAIL --role approver", or give an approver\'s --key.',
    );
  const signer = unlockRoleKey(file, await askPassphrase());
  const address = joined ?? (await ownBridge(home));
  const server = serverAt(address, token);
  const signed = signText(signInText, { ...wanted, origin: joined?.origin ?? loadVerifier(home).name }, signer);
  await server.ask("/sign-in/key", anything, { body: { key: file.key, signed } });
  return { token, server, url: address.url, who: await server.ask("/sign-in/who", whoShape) };
}

/** Signs in for one act. */
export async function acting<Result>(
  home: Home,
  act: (server: Connection, who: Who) => Promise<Result>,
): Promise<Result> {
  const { server, who } = await signIn(home, { acts: true, millis: actingMillis });
  try {
    return await act(server, who);
  } finally {
    // If this fails, the token is still gone with the process.
    await server.ask("/sign-out", anything, { body: {} }).catch(() => {});
  }
}

type Reading = Pick<SignedIn, "who" | "server">;

/** On a joined machine, its server as the person who ran `ledger login` may read it. Where the log is, nothing. */
export function reading(home: Home): Reading | undefined {
  return existsSync(home.link) ? readingServer(home) : undefined;
}

export function readingServer(home: Home): Reading {
  const joined = joinedOf(home);
  const kept = joined && keptSignIn(home, joined.url);
  if (kept) return { who: kept.who, server: serverAt(joined, kept.token) };
  throw new LedgerError(
    "not_found",
    `${whyNoLog(home)} Run this on your team's server or, if you have a role, run "ledger login" first. "ledger actions" lists your own agents' actions here.`,
  );
}

async function signInByBrowser(joined: Joined, token: string, wanted: Wanted): Promise<SignedIn> {
  const { code } = await new Connection(joined).ask("/terminals", terminalShape, { body: wanted });
  say(`To sign in, open ${joined.url}/#/terminal and enter the code ${code}`);
  const server = serverAt(joined, token);
  for (const end = Date.now() + codeMillis; Date.now() < end; await sleep(1000)) {
    const who = await server
      .ask("/sign-in/who", whoShape)
      .catch((error: unknown) => (hasCode(error, "lease_unknown") ? undefined : Promise.reject(error)));
    if (who) return { token, server, url: joined.url, who };
  }
  throw new LedgerError("sign_in_refused", "nobody entered the code within five minutes. Run this again.");
}

async function ownBridge(home: Home): Promise<Address> {
  const { bridge } = (await (await import("./services/control.js")).ensureUp(home)).urls;
  if (bridge) return { url: bridge };
  throw new LedgerError("ledger_unavailable", 'the ledger runs without ingest. Run "ledger down", then this again.');
}
