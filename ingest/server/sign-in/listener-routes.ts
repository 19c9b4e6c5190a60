// The sign-in routes that only the team's listener serves: OpenID Connect, a role from an invitation, and a terminal's
// code.
import { hash, randomBytes } from "node:crypto";
import type { FastifyPluginAsync, FastifyReply } from "fastify";
import * as z from "zod/mini";
import { bodyOf } from "../../../infra/http.js";
import { loadVerifier } from "../../../ledger/keys/keyring.js";
import { wantedShape } from "../../../ledger/sign-in/protocol.js";
import {
  callbackPath,
  type ProviderSettings,
  readProviderSettings,
} from "../../../ledger/sign-in/provider-settings.js";
import { usualSignInMillis } from "../../../ledger/sign-in/roles.js";
import { newToken } from "../../../ledger/state/tokens.js";
import { readTeamSettings } from "../../../ledger/team/server-files.js";
import { LedgerError, messageOf } from "../../../proto/errors.js";
import { parsedJson } from "../../../proto/json.js";
import { bearerToken } from "../../access.js";
import { RateWindow } from "../../rate.js";
import { teamRoute } from "../../team-protocol.js";
import { invitationFor } from "../team/enrolment.js";
import { machineMember } from "../team/members.js";
import { parsed } from "../team/routes.js";
import { enrolKey } from "./keys.js";
import type { Attempt } from "./provider.js";
import type { SignInRoutes } from "./routes.js";

const attemptCookie = "__Host-sign-in";
/** Anybody can start an attempt, and each makes the server ask the provider. */
const stepsAMinute = 600;

export const listenerSignInRoutes: FastifyPluginAsync<SignInRoutes> = async (listener, { signIns, terminals }) => {
  const { team } = signIns;
  const { home } = team.server;
  const config = { scope: "none" } as const;
  const steps = new RateWindow();

  listener.post(`${teamRoute}/role-keys`, { config, bodyLimit: 4096 }, async (request) => {
    const invitation = invitationFor(await team.members.current(), bearerToken(request.headers.authorization));
    return enrolKey(team, invitation, parsed(parsedJson(bodyOf(request)), z.object({ key: z.string() })).key);
  });

  listener.post(`${teamRoute}/terminals`, { config, bodyLimit: 4096 }, async (request) => {
    const token = bearerToken(request.headers.authorization);
    const { machine } = machineMember(await team.members.current(), token, Date.now());
    providerSettings();
    return terminals.ask(machine, parsed(parsedJson(bodyOf(request)), wantedShape));
  });

  listener.get("/sign-in/start", { config }, (_, reply) =>
    step(reply, async (settings, url) => {
      const seed = randomBytes(32).toString("base64url");
      const { authorizationUrl } = await import("./provider.js");
      const next = await authorizationUrl(settings, url + callbackPath, attemptOf(seed));
      reply.header("set-cookie", cookie(seed, 900));
      return next.href;
    }),
  );

  listener.get(callbackPath, { config }, (request, reply) =>
    step(reply, async (settings, url) => {
      const [, seed] = new RegExp(`(?:^|; *)${attemptCookie}=([\\w-]{43})`).exec(request.headers.cookie ?? "") ?? [];
      if (!seed)
        throw new LedgerError(
          "sign_in_refused",
          "this sign-in did not start in this browser, or took too long. Try again.",
        );
      reply.header("set-cookie", cookie("", 0));
      const { identify } = await import("./provider.js");
      const { email, roles } = await identify(settings, new URL(request.url, url), attemptOf(seed));
      const token = newToken();
      const wanted = { tokenHash: hash("sha256", token), acts: true, millis: usualSignInMillis };
      await signIns.issue({ person: await signIns.personOf(email), roles, via: "oidc" }, wanted);
      return `/#${new URLSearchParams({ lease: token, key: loadVerifier(home).text })}`;
    }),
  );

  /** Runs one step of a browser's sign-in. If it fails, the browser is sent to Watch, which shows the reason. */
  async function step(reply: FastifyReply, next: (settings: ProviderSettings, url: string) => Promise<string>) {
    let location: string;
    try {
      if (steps.take(stepsAMinute, 1, Date.now()) === 0)
        throw new LedgerError("rate_limited", "too many people are signing in. Try again in a minute.");
      location = await next(providerSettings(), readTeamSettings(home)?.url ?? "");
    } catch (error) {
      // The reason goes in a cookie and not in the URL, so that a crafted link cannot put text on the page.
      reply.header(
        "set-cookie",
        `refusal=${encodeURIComponent(messageOf(error).slice(0, 600))}; Max-Age=30; Path=/; Secure; SameSite=Lax`,
      );
      location = "/#refused";
    }
    return reply.header("cache-control", "no-store").redirect(location, 303);
  }

  function providerSettings(): ProviderSettings {
    const settings = readProviderSettings(home);
    if (settings) return settings;
    throw new LedgerError(
      "sign_in_refused",
      'you have no role key, and the team has no sign-in provider. Ask an admin for "ledger invite --person EMAIL --role ROLE", then run "ledger roles accept".',
    );
  }
};

function attemptOf(seed: string): Attempt {
  const derive = (purpose: string): string => hash("sha256", `${purpose} ${seed}`, "base64url");
  return { verifier: derive("verifier"), state: derive("state"), nonce: derive("nonce") };
}

function cookie(seed: string, seconds: number): string {
  return `${attemptCookie}=${seed}; Max-Age=${seconds}; Path=/; Secure; HttpOnly; SameSite=Lax`;
}
