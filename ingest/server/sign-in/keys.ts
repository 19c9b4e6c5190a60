// Role keys, as the server knows them: an invitation enrols one, and its signature signs its person in.
import * as z from "zod/mini";
import { native } from "../../../ledger/keys/native.js";
import { parseVerifier } from "../../../ledger/proofs/note.js";
import { openText } from "../../../ledger/proofs/signed-text.js";
import { signInText, wantedShape } from "../../../ledger/sign-in/protocol.js";
import { type Invitation, teamEvent } from "../../../ledger/state/machines.js";
import { hasCode, LedgerError } from "../../../proto/errors.js";
import { askAgain, requireUnexpired } from "../team/enrolment.js";
import type { TeamService } from "../team/service.js";
import type { SignIns } from "./sign-ins.js";

/** The writer logs one key for an invitation, so of two that race, one is refused. */
export async function enrolKey({ server, members }: TeamService, invitation: Invitation, key: string) {
  const { id, person, role, revoked } = invitation;
  if (revoked) throw new LedgerError("invitation_invalid", `the invitation was revoked. ${askAgain}.`);
  if (role === "member")
    throw new LedgerError("invitation_invalid", "the invitation grants no role. Ask for one made with --role.");
  requireUnexpired(invitation, Date.now());
  const used = new LedgerError("invitation_used", `the invitation has already given its role to a key. ${askAgain}.`);
  if (invitation.roleTaken) throw used;
  if (!isKey(key) || (await members.current()).roleKeys.has(key))
    throw new LedgerError("usage", "that key is not valid, or is in use. Make a new one.");
  await server.intake
    .record(teamEvent({ change: "key_enrolled", key, person, role, invitation: id }, `enrolled:${id}`), { person })
    .catch((error: unknown) => Promise.reject(hasCode(error, "event_conflict") ? used : error));
  return { person, role };
}

export async function signInWithKey(signIns: SignIns, { key, signed }: { key: string; signed: string }): Promise<void> {
  const { server, members } = signIns.team;
  const held = (await members.current()).roleKeys.get(key);
  if (!held)
    throw new LedgerError(
      "sign_in_refused",
      "this ledger does not know your role key, or has revoked it. Delete role-key.json from your home, and ask an admin for a new invitation.",
    );
  const shape = z.extend(wantedShape, { origin: z.literal(server.keyring.origin) });
  const wanted = shape.safeParse(signedBy(key, signed)).data;
  if (!wanted) throw new LedgerError("sign_in_refused", "your role key did not sign that request. Sign in again.");
  await signIns.issue({ person: held.person, roles: [held.role], via: "key" }, wanted);
}

function signedBy(key: string, signed: string): unknown {
  try {
    return openText(native, signInText, signed, parseVerifier(native, key));
  } catch {
    return undefined;
  }
}

function isKey(text: string): boolean {
  try {
    return /^role-key\+/.test(text) && parseVerifier(native, text).text === text;
  } catch {
    return false;
  }
}
