import type { Home } from "../../infra/home.js";
import { loadVerifier } from "../../ledger/keys/keyring.js";
import { newestKey } from "../../ledger/proofs/key-chain.js";
import { methodsShape } from "../../ledger/sign-in/protocol.js";
import { readRoleKey } from "../../ledger/sign-in/role-key.js";
import { storedState } from "../../ledger/state/stored.js";
import { leaseIdOf } from "../../ledger/state/tokens.js";
import { readTeamSettings } from "../../ledger/team/server-files.js";
import { describeSpan } from "../../proto/time.js";
import { joinedOf, serverAt, signIn } from "../signed-in.js";
import { signInMillis } from "./login.js";

/** A link to Watch that is a person's sign-in. It is printed and kept nowhere, so it may approve. */
export async function personalLink(home: Home, ttl: string | undefined) {
  const [joined, millis] = [joinedOf(home), signInMillis(ttl)];
  if (joined && !readRoleKey(home) && (await serverAt(joined).ask("/sign-in/methods", methodsShape)).oidc)
    return { url: `${joined.url}/`, notice: "Open it, and sign in at your team's provider." };
  const { token, who, url: address } = await signIn(home, { acts: true, millis });
  const { chain } = storedState(home);
  const key = (chain ? newestKey(chain) : loadVerifier(home)).text;
  // The team's address can be reached from a phone, and the bridge cannot.
  const url = `${readTeamSettings(home)?.url ?? address}/#${new URLSearchParams({ lease: token, key })}`;
  const notice = `Whoever has this link is ${who.person ?? who.personId} (${who.roles.join(", ")}) for ${describeSpan(millis)}. Keep it from your agents. "Sign out" in Watch ends it.`;
  return { url, leaseId: leaseIdOf(token), scopes: who.scopes, expiresAt: who.expiresAt, notice };
}
