// The scopes that each role grants. A sign-in is a lease with those scopes.

import type { Event } from "../../proto/event.js";
import { type Lease, type Leases, leaseState, personalScopes, revokeLease, type Scope } from "../state/leases.js";
import type { Role } from "../state/machines.js";

/** The roles that a person signs in to use. A member has only a machine, which records. */
export const grantedRoles = ["approver", "auditor", "admin"] as const;
export type GrantedRole = (typeof grantedRoles)[number];

const approver = ["evidence:read", "approvals:decide", "alerts:ack"] as const;
const auditor = ["evidence:read", "details:read", "vault:read"] as const;
const allowed: Record<Role, readonly Scope[]> = {
  member: [],
  approver,
  auditor,
  admin: [...approver, ...auditor, "team:admin"],
};

export const usualSignInMillis = 8 * 3_600_000;
export const longestSignInMillis = 24 * 3_600_000;

/** A sign-in that is stored on disk gets only read scopes, because an agent on that machine could take it. */
export function scopesOf(roles: readonly Role[], acts: boolean): Scope[] {
  const scopes = [...new Set(roles.flatMap((role) => allowed[role]))];
  return acts ? scopes : scopes.filter((scope) => !personalScopes.some((personal) => personal === scope));
}

export function mayApprove(roles: readonly Role[] = []): boolean {
  return scopesOf(roles, true).includes("approvals:decide");
}

export function signInsOf(leases: Leases, person: string, now: number): Lease[] {
  return [...leases.values()].filter((lease) => lease.signIn?.person === person && leaseState(lease, now) === "active");
}

/** The records that end all of a person's sign-ins. */
export function signOutEvents(leases: Leases, person: string, now: number): Event[] {
  return signInsOf(leases, person, now).map(({ id }) => revokeLease(id, now));
}
