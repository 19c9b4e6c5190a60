// Joins a team. The server's certificate is checked against the invitation before the invitation's secret is sent.

import { createHmac, hash, randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { TLSSocket } from "node:tls";
import { createOnce, readIfPresent } from "../../../infra/files.js";
import type { Home } from "../../../infra/home.js";
import type { InvitationText } from "../../../ledger/team/invitation.js";
import type { Joined } from "../../../ledger/team/membership.js";
import { fingerprintOf } from "../../../ledger/team/server-files.js";
import { LedgerError } from "../../../proto/errors.js";
import { type Ci, type JoinRequest, joinAnswerShape } from "../../team-protocol.js";
import { Connection } from "./connection.js";

export async function askToJoin(
  home: Home,
  invitation: InvitationText,
  about: Omit<JoinRequest, "tokenHash">,
): Promise<Joined> {
  const { url, key, secret } = invitation;
  const certificate = await pinnedCertificate(invitation);
  // The credential follows from this home and the invitation, so a second try after a lost reply is the same request.
  const seedFile = join(home.root, "joining.seed");
  createOnce(seedFile, randomBytes(32));
  const seed = readIfPresent(seedFile) ?? randomBytes(32);
  const lease = `evm_${createHmac("sha256", seed).update(secret).digest("base64url")}`;
  const connection = new Connection({ url, certificate, lease: secret });
  const body: JoinRequest = { ...about, tokenHash: hash("sha256", lease) };
  const answer = await connection.ask("/join", joinAnswerShape, { body }).finally(() => connection.reset());
  return { version: 2, url, lease, key, certificate, ...answer };
}

/** Call once the home has joined. From then on, the same invitation is a second use. */
export function forgetAttempt(home: Home): void {
  rmSync(join(home.root, "joining.seed"), { force: true });
}

/** What a CI system's variables say of this job. */
export function ciOf(env: NodeJS.ProcessEnv): Ci | undefined {
  const label = (...parts: (string | undefined)[]): string => parts.filter(Boolean).join("/").slice(0, 256);
  if (env.GITHUB_REPOSITORY)
    return { provider: "github", repository: label(env.GITHUB_REPOSITORY), run: label(env.GITHUB_RUN_ID) };
  if (env.CI_PROJECT_PATH)
    return {
      provider: "gitlab",
      repository: label(env.CI_PROJECT_PATH),
      run: label(env.CI_PIPELINE_ID, env.CI_JOB_ID),
    };
  return undefined;
}

/**
 * Checks the server's certificate against the invitation, and returns it for pinning. A certificate from a trusted
 * authority is checked this once and not pinned, because it will be renewed.
 */
async function pinnedCertificate({ url, certificate: wanted }: InvitationText): Promise<string | undefined> {
  const connection = new Connection({ url }, { rejectUnauthorized: false });
  try {
    const { socket } = await connection.reach("/healthz");
    const shown = socket instanceof TLSSocket ? socket.getPeerX509Certificate() : undefined;
    if (shown && fingerprintOf(shown) === wanted)
      return socket instanceof TLSSocket && socket.authorized ? undefined : shown.toString();
  } finally {
    connection.reset();
  }
  throw new LedgerError(
    "certificate_mismatch",
    `${url} shows another certificate than the invitation names, so nothing was sent to it. Either the server has a new one, or a proxy opens TLS on the way. Ask for a new invitation, or have the proxy pass this host through.`,
  );
}
