// What an admin does to a team. A command on the server and a route for a signed-in admin both come here.
import { hash, randomBytes } from "node:crypto";
import type { Home } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { loadVerifier } from "../keys/keyring.js";
import type { Person } from "../sign-in/protocol.js";
import { signInsOf, signOutEvents } from "../sign-in/roles.js";
import type { Leases } from "../state/leases.js";
import { type Role, type Team, teamEvent } from "../state/machines.js";
import type { VaultReader } from "../vault/reader.js";
import { formatInvitation, invitationIdOf } from "./invitation.js";
import { nameIn } from "./names.js";
import { readCertificate, requireTeamSettings } from "./server-files.js";

export interface Inviting {
  readonly role: Role;
  readonly ci: boolean;
  readonly millis: number;
  /** The signed-in admin who asks. */
  readonly by?: string | undefined;
}

/**
 * Checks that this invitation can be made. The returned function makes it for a person, and it is valid once `event` is
 * logged.
 */
export function inviter(home: Home, { role, ci, millis, by }: Inviting) {
  const settings = requireTeamSettings(home);
  if (ci && role !== "member") throw new LedgerError("usage", "a CI job can only record. Leave out --role.");
  const { fingerprint: certificate } = readCertificate(home, settings);
  return (person: string) => {
    const secret = randomBytes(24).toString("base64url");
    const [id, expiresAt] = [invitationIdOf(secret), Date.now() + millis];
    const terms = { id, person, role, ci, secretHash: hash("sha256", secret), expiresAt };
    const granted = role === "member" ? undefined : role;
    const text = { url: settings.url, certificate, key: loadVerifier(home).text, secret, role: granted };
    return {
      event: teamEvent({ change: "invited", invitation: terms, by }),
      invited: {
        invitation: formatInvitation(text),
        id,
        personId: person,
        expiresAt: new Date(expiresAt).toISOString(),
      },
    };
  };
}

/** The records that take away a person's keys, the roles that their open invitations offer, and their sign-ins. */
export function revocationEvents(leases: Leases, person: string, by?: string): Event[] {
  return [teamEvent({ change: "roles_revoked", person, by }), ...signOutEvents(leases, person, Date.now())];
}

export function listPeople(team: Team, leases: Leases, vault: Pick<VaultReader, "read">): Person[] {
  return [...team.people].map(([personId, added]) => {
    const keys = [...team.roleKeys.values()].filter(({ person }) => person === personId);
    const signIns = signInsOf(leases, personId, Date.now());
    const roles = new Set([...keys.map(({ role }) => role), ...signIns.flatMap(({ signIn }) => signIn?.roles ?? [])]);
    const person = nameIn(vault, added)?.name ?? null;
    return { personId, person, roles: [...roles].sort(), keys: keys.length, signIns: signIns.length };
  });
}
