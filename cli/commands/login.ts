import type { Command } from "commander";
import type { Home } from "../../infra/home.js";
import { forgetSignIn, keepSignIn, keptSignIn } from "../../ledger/sign-in/kept.js";
import { longestSignInMillis, usualSignInMillis } from "../../ledger/sign-in/roles.js";
import type { Joined } from "../../ledger/team/membership.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { describeSpan, parseDurationMillis } from "../../proto/time.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { plain, say } from "../output/terminal.js";
import { anything, joinedOf, serverAt, signIn } from "../signed-in.js";

export function register(program: Command): void {
  program
    .command("login")
    .description("sign in to read the team's evidence from a joined machine")
    .option("--ttl <duration>", "how long it lasts (default: 8h, and at most 24h)")
    .action(handler(login));
  program.command("logout").description("end this machine's sign-in").action(handler(logout));
}

export function signInMillis(ttl: string | undefined): number {
  const millis = ttl === undefined ? usualSignInMillis : parseDurationMillis(ttl);
  if (millis <= longestSignInMillis) return millis;
  throw usage(`a sign-in lasts at most ${describeSpan(longestSignInMillis)}. Give a shorter --ttl.`);
}

async function login({ home, options, print }: Invocation<{ ttl?: string }>): Promise<void> {
  const joined = requireJoined(home);
  const { token, who } = await signIn(home, { acts: false, millis: signInMillis(options.ttl) });
  await endKept(home, joined);
  keepSignIn(home, { url: joined.url, token, who });
  print(who, () => [
    plain(`Signed in as ${who.person ?? who.personId} (${who.roles.join(", ")}), until ${who.expiresAt}.`),
    'This sign-in only reads, and an agent that can read this home could use it. "ledger logout" ends it.',
  ]);
}

async function logout({ home, print }: Invocation<unknown>): Promise<void> {
  const signedOut = await endKept(home, requireJoined(home));
  print({ signedOut }, () => [signedOut ? "Signed out." : "Nobody is signed in."]);
}

async function endKept(home: Home, joined: Joined): Promise<boolean> {
  const kept = keptSignIn(home, joined.url);
  forgetSignIn(home);
  if (!kept) return false;
  await serverAt(joined, kept.token)
    .ask("/sign-out", anything, { body: {} })
    .catch((error: unknown) => {
      if (LedgerError.of(error).status !== 401)
        say(`The token is deleted here, but the server counts it until ${kept.who.expiresAt}: ${messageOf(error)}`);
    });
  return true;
}

function requireJoined(home: Home): Joined {
  const joined = joinedOf(home);
  if (joined) return joined;
  throw usage(
    'this home has not joined a team, and its owner reads it without signing in. To join one, run "ledger join".',
  );
}
