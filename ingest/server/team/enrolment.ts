import { hash } from "node:crypto";
import { machineSecret } from "../../../ledger/identity.js";
import { credentialMillis, type Invitation, type Team, teamEvent } from "../../../ledger/state/machines.js";
import { invitationIdOf } from "../../../ledger/team/invitation.js";
import { withName } from "../../../ledger/team/names.js";
import { hasCode, LedgerError } from "../../../proto/errors.js";
import { describeSpan } from "../../../proto/time.js";
import type { JoinAnswer, JoinRequest } from "../../team-protocol.js";
import type { Server } from "../context.js";

export const askAgain = 'Ask for a new one, which "ledger invite" prints';

/** The invitation whose secret this is. */
export function invitationFor(team: Team, secret: string | undefined): Invitation {
  const invitation = team.invitations.get(invitationIdOf(secret ?? ""));
  if (invitation?.secretHash === hash("sha256", secret ?? "")) return invitation;
  throw new LedgerError("invitation_invalid", `this server did not issue that invitation. ${askAgain}.`);
}

/** Lets a machine join. The writer logs one use of an invitation, so of two machines that race, one is refused. */
export async function enrol(
  server: Server,
  team: Team,
  invitation: Invitation,
  request: JoinRequest,
): Promise<JoinAnswer> {
  const { home, keyring, intake } = server;
  const { name, ci, tokenHash, formerToken } = request;
  const { person } = invitation;
  const answer = (machine: string): JoinAnswer => ({
    machine,
    person,
    origin: keyring.origin,
    secret: machineSecret(keyring, machine).toString("base64"),
  });
  const now = Date.now();
  if (invitation.revoked) throw new LedgerError("invitation_invalid", `the invitation was revoked. ${askAgain}.`);
  const repeated = team.byTokenHash.get(tokenHash);
  if (repeated?.invitation === invitation.id && repeated.expiresAt > now) return answer(repeated.id);
  if (repeated && repeated.invitation !== invitation.id)
    throw new LedgerError("usage", "that credential is in use. Make a new one.");
  if (invitation.used && !invitation.ci) throw used();
  requireUnexpired(invitation, now);

  // A machine that joins again keeps its id, so that what it has not sent still belongs to its own sessions.
  const former = team.byTokenHash.get(hash("sha256", formerToken ?? ""));
  const id = former?.person === person && !invitation.ci ? former.id : `mac_${hash("sha256", tokenHash).slice(0, 16)}`;
  const record = {
    change: "joined",
    id,
    invitation: invitation.id,
    tokenHash,
    expiresAt: now + credentialMillis(invitation.ci),
  } as const;
  const event = teamEvent(record, invitation.ci ? undefined : `joined:${invitation.id}`);
  await intake
    .record(await withName(home, event, person, { name, ci: invitation.ci ? ci : undefined }), { person })
    .catch((error: unknown) => Promise.reject(hasCode(error, "event_conflict") ? used() : error));
  return answer(id);
}

export function requireUnexpired({ expiresAt }: Invitation, now: number): void {
  if (expiresAt <= now)
    throw new LedgerError(
      "invitation_expired",
      `the invitation ended ${describeSpan(now - expiresAt)} ago. ${askAgain}.`,
    );
}

function used(): LedgerError {
  return new LedgerError("invitation_used", `the invitation has been used, and works only once. ${askAgain}.`);
}
