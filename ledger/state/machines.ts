// Who may join a team, and which machines have. People and machines have random ids; their names are in the vault.
import * as z from "zod/mini";
import type { Entry } from "../../proto/entry.js";
import type { Event } from "../../proto/event.js";
import { parsedIn, type RecordFold, recordEvent } from "./record.js";

export const roles = ["member", "approver", "auditor", "admin"] as const;
export type Role = (typeof roles)[number];

const id = z.string();
/** Milliseconds since 1970. */
const time = z.number();

const invitationShape = z.object({
  id,
  person: id,
  role: z.enum(roles),
  /** It may be used again, by the jobs of a CI system. */
  ci: z.boolean(),
  secretHash: z.string(),
  expiresAt: time,
});

/** The status that an edge reports about itself. Each change is logged. */
export const statusShape = z.object({
  version: z.string().check(z.maxLength(64)),
  policyDigest: z.optional(z.string().check(z.maxLength(80))),
  problems: z.array(z.string().check(z.maxLength(64))).check(z.maxLength(8)),
  /** The names of installed coding agents that no hook can record. */
  blindSpots: z.optional(z.array(z.string().check(z.maxLength(64))).check(z.maxLength(32))),
});

export const teamRecord = z.discriminatedUnion("change", [
  z.object({ change: z.literal("person_added"), person: id }),
  z.object({ change: z.literal("offboarded"), person: id }),
  z.object({ change: z.literal("invited"), invitation: invitationShape, by: z.optional(id) }),
  z.object({
    change: z.literal("key_enrolled"),
    key: z.string(),
    person: id,
    role: z.enum(roles),
    invitation: z.optional(id),
  }),
  z.object({ change: z.literal("roles_revoked"), person: id, by: z.optional(id) }),
  z.object({ change: z.literal("joined"), id, invitation: id, tokenHash: z.string(), expiresAt: time }),
  z.object({ change: z.literal("renewed"), id, expiresAt: time }),
  z.object({ change: z.literal("reported"), id, status: statusShape }),
  z.object({ change: z.literal("silent"), id, stopped: z.boolean(), lastSeenAt: time, unsent: z.number() }),
]);

export type TeamRecord = z.infer<typeof teamRecord>;
export type Status = z.infer<typeof statusShape>;
export type Invitation = z.infer<typeof invitationShape> & { used?: boolean; roleTaken?: boolean; revoked?: boolean };

export interface Machine {
  readonly id: string;
  readonly person: string;
  readonly ci: boolean;
  readonly invitation: string;
  /** The record of its joining, which refers to its name. */
  readonly joined: Entry;
  readonly tokenHash: string;
  expiresAt: number;
  revoked?: boolean;
  status?: Status;
  silence?: Extract<TeamRecord, { change: "silent" }> | undefined;
  /** The newest record of the machine's status. */
  newest: Entry;
}

export interface Team {
  /** The record that added each person, which refers to their name. */
  readonly people: Map<string, Entry>;
  readonly invitations: Map<string, Invitation>;
  readonly machines: Map<string, Machine>;
  readonly byTokenHash: Map<string, Machine>;
  /** The keys that hold a role, by their verifier key. */
  readonly roleKeys: Map<string, { readonly person: string; readonly role: Role }>;
  /** They cannot sign in until they are invited again. */
  readonly offboarded: Set<string>;
}

export const teamType = "team";

export const teamFold: RecordFold<Team> = {
  types: [teamType],
  initial: () => ({
    people: new Map(),
    invitations: new Map(),
    machines: new Map(),
    byTokenHash: new Map(),
    roleKeys: new Map(),
    offboarded: new Set(),
  }),
  evolve(team, entry) {
    const record = parsedIn(entry, teamType, teamRecord);
    if (record?.change === "person_added") team.people.set(record.person, entry);
    else if (record?.change === "invited") {
      team.invitations.set(record.invitation.id, record.invitation);
      team.offboarded.delete(record.invitation.person);
    } else if (record?.change === "key_enrolled") enrolKey(team, record);
    else if (record?.change === "roles_revoked") revokeRoles(team, record.person);
    else if (record?.change === "joined") join(team, record, entry);
    else if (record?.change === "offboarded") {
      team.offboarded.add(record.person);
      revokeRoles(team, record.person);
      for (const one of [...team.invitations.values(), ...team.machines.values()])
        if (one.person === record.person) one.revoked = true;
    } else if (record) {
      const machine = team.machines.get(record.id);
      if (machine && record.change === "renewed") machine.expiresAt = record.expiresAt;
      else if (machine && record.change === "silent") Object.assign(machine, { silence: record, newest: entry });
      else if (machine && record.change === "reported")
        Object.assign(machine, { status: record.status, silence: undefined, newest: entry });
    }
    return team;
  },
};

export function teamEvent(record: TeamRecord, eventId?: string): Event {
  return recordEvent(teamType, record, eventId);
}

/** A credential ends after this long without use. */
export function credentialMillis(ci: boolean): number {
  return ci ? 2 * 3_600_000 : 90 * 86_400_000;
}

function enrolKey(team: Team, { key, person, role, ...record }: Extract<TeamRecord, { change: "key_enrolled" }>): void {
  const invitation = team.invitations.get(record.invitation ?? "");
  // A revocation may have come between the check of the invitation and this record.
  if (invitation?.role === "member") return;
  if (invitation) invitation.roleTaken = true;
  team.roleKeys.set(key, { person, role });
}

function revokeRoles({ roleKeys, invitations }: Team, person: string): void {
  for (const [key, held] of roleKeys) if (held.person === person) roleKeys.delete(key);
  for (const invitation of invitations.values()) if (invitation.person === person) invitation.role = "member";
}

function join(team: Team, record: Extract<TeamRecord, { change: "joined" }>, entry: Entry): void {
  const invitation = team.invitations.get(record.invitation);
  if (!invitation) return;
  const { id, tokenHash, expiresAt } = record;
  // An offboarding may have come between the check of the invitation and this record.
  const { person, ci, revoked = false } = invitation;
  const machine = {
    id,
    person,
    ci,
    invitation: invitation.id,
    tokenHash,
    expiresAt,
    revoked,
    joined: entry,
    newest: entry,
  };
  invitation.used = true;
  team.byTokenHash.delete(team.machines.get(id)?.tokenHash ?? "");
  team.machines.set(id, machine);
  team.byTokenHash.set(tokenHash, machine);
}
