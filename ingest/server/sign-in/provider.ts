// OpenID Connect's authorization code flow, with PKCE. The server loads this only when somebody signs in.
import * as oidc from "openid-client";
import { httpRequest } from "../../../infra/http-client.js";
import { type ProviderSettings, rolesOfGroups } from "../../../ledger/sign-in/provider-settings.js";
import type { GrantedRole } from "../../../ledger/sign-in/roles.js";
import { emailOf } from "../../../ledger/team/persons.js";
import { LedgerError, messageOf } from "../../../proto/errors.js";

const timeoutSeconds = 10;
const maxReplyBytes = 4 * 1024 * 1024;

/** The secrets of one attempt. The browser keeps them until it comes back. */
export interface Attempt {
  readonly verifier: string;
  readonly state: string;
  readonly nonce: string;
}

export async function discover({ issuer, clientId, clientSecret }: ProviderSettings): Promise<oidc.Configuration> {
  const url = new URL(issuer);
  // Only a provider on loopback can have been set up without TLS.
  const insecure = url.protocol === "http:" ? [oidc.allowInsecureRequests] : [];
  const options = {
    execute: [...insecure, oidc.enableNonRepudiationChecks],
    timeout: timeoutSeconds,
    [oidc.customFetch]: reach,
  };
  return oidc.discovery(url, clientId, undefined, authentication(clientSecret), options).catch((cause: unknown) => {
    const problem = `${issuer} does not answer as that OpenID Connect issuer (${causeOf(cause)})`;
    const remedy = "Check the address against the provider's own, and HTTPS_PROXY if the server needs a proxy";
    throw new LedgerError("upstream_unreachable", `${problem}. ${remedy}.`, { cause });
  });
}

export async function authorizationUrl(
  settings: ProviderSettings,
  redirectUri: string,
  attempt: Attempt,
): Promise<URL> {
  return oidc.buildAuthorizationUrl(await discover(settings), {
    redirect_uri: redirectUri,
    scope: settings.scope,
    state: attempt.state,
    nonce: attempt.nonce,
    code_challenge: await oidc.calculatePKCECodeChallenge(attempt.verifier),
    code_challenge_method: "S256",
  });
}

/** Who came back from the provider at this address, and with which roles. */
export async function identify(
  settings: ProviderSettings,
  callback: URL,
  { verifier, state, nonce }: Attempt,
): Promise<{ email: string; roles: GrantedRole[] }> {
  const provider = await discover(settings);
  const { groupsClaim } = settings;
  let claims: Record<string, unknown>;
  try {
    const checks = { pkceCodeVerifier: verifier, expectedState: state, expectedNonce: nonce, idTokenExpected: true };
    const tokens = await oidc.authorizationCodeGrant(provider, callback, checks);
    const signed = tokens.claims();
    // Many providers keep the ID token short, and give the rest only when asked.
    const asks = signed && !(signed.email && signed[groupsClaim]) && provider.serverMetadata().userinfo_endpoint;
    claims = { ...(asks && (await oidc.fetchUserInfo(provider, tokens.access_token, signed.sub))), ...signed };
  } catch (cause) {
    throw refusal(`the provider did not sign you in (${causeOf(cause)}). Try again.`);
  }
  const email = typeof claims.email === "string" ? emailOf(claims.email) : undefined;
  if (!email) throw refusal('the provider gave no email address. Ask an admin to add the "email" claim.');
  if (String(claims.email_verified) === "false")
    throw refusal(`the provider has not verified ${email}. Verify it there.`);
  if (claims[groupsClaim] === undefined)
    throw refusal(`the provider named no groups of ${email}. Ask an admin to check the claim "${groupsClaim}".`);
  const roles = rolesOfGroups(settings, claims[groupsClaim]);
  if (roles.length === 0)
    throw refusal(`${email} is in no group that has a role here. Ask an admin to add you to one.`);
  return { email, roles };
}

/** The standard's default is HTTP Basic, which a provider may rule out. */
function authentication(secret: string | undefined): oidc.ClientAuth {
  if (secret === undefined) return oidc.None();
  return (server, ...request) => {
    const takesBasic = server.token_endpoint_auth_methods_supported?.includes("client_secret_basic") ?? true;
    return (takesBasic ? oidc.ClientSecretBasic : oidc.ClientSecretPost)(secret)(server, ...request);
  };
}

const reach: oidc.CustomFetch = async (
  url,
  { method, headers, body, signal = AbortSignal.timeout(timeoutSeconds * 1000) },
) => {
  const reply = await httpRequest(url, {
    method,
    headers,
    body: body ? String(body) : undefined,
    signal,
    maxReplyBytes,
  });
  const given = Object.entries(reply.headers).map(([name, value]): [string, string] => [name, String(value)]);
  return new Response(reply.body.length > 0 ? reply.body.toString() : null, { status: reply.status, headers: given });
};

function causeOf(error: unknown): string {
  if (error instanceof oidc.AuthorizationResponseError || error instanceof oidc.ResponseBodyError)
    return [error.error, error.error_description].filter(Boolean).join(": ").slice(0, 300);
  if (error instanceof oidc.WWWAuthenticateChallengeError) return "it refuses this server's client id or secret";
  return messageOf(error instanceof Error && error.cause instanceof Error ? error.cause : error);
}

function refusal(message: string): LedgerError {
  return new LedgerError("sign_in_refused", message);
}
