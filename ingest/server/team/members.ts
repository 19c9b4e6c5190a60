// A member is the caller of a team route: a joined machine, or a linked home with a lease for one agent.
import { hash } from "node:crypto";
import { type Lease, leaseState, type Scope } from "../../../ledger/state/leases.js";
import type { Machine, Team } from "../../../ledger/state/machines.js";
import { memberId } from "../../../ledger/team/membership.js";
import type { Attestation } from "../../../proto/entry.js";
import { LedgerError } from "../../../proto/errors.js";
import { describeSpan } from "../../../proto/time.js";

export interface Member {
  /** Identifies the member's feed, and the records that it owns. */
  readonly id: string;
  readonly machine?: Machine;
  /** A linked home's lease. It speaks for that agent's hooks alone. */
  readonly link?: Lease;
  /** What the leases that it issues may allow. */
  readonly scopes: readonly Scope[];
  /** Its person's sign-in, if that may read everybody's entries. */
  readonly auditor?: Lease | undefined;
  /** What the ledger attests of all that it sends. */
  readonly by: Pick<Attestation, "machine" | "person">;
}

const rejoin = 'Ask for a new invitation, and run "ledger join" again. Unsent events are kept';

/** The machine whose credential this is, if that still holds. */
export function machineMember(team: Team, token: string | undefined, now: number): Member & { machine: Machine } {
  const machine = team.byTokenHash.get(hash("sha256", token ?? ""));
  if (!machine)
    throw new LedgerError(
      "machine_unknown",
      `the server does not know this machine. It may have started a new log. ${rejoin}.`,
    );
  if (machine.revoked) throw new LedgerError("machine_revoked", `this machine's credential was revoked. ${rejoin}.`);
  if (machine.expiresAt <= now)
    throw new LedgerError(
      "lease_expired",
      `this machine's credential ended ${describeSpan(now - machine.expiresAt)} ago, after going unused. ${rejoin}.`,
    );
  const scopes = ["hook:observe", "hook:control", "gateway:llm", "events:write"] as const;
  return { id: machine.id, machine, scopes, by: { machine: machine.id, person: machine.person } };
}

/**
 * Lets a machine read what its person's sign-in may read. An expired sign-in is ignored, and does not lock the machine
 * out.
 */
export function withSignIn(member: Member, lease: Lease | undefined, now: number): Member {
  const holds = lease?.signIn && lease.signIn.person === member.by.person && leaseState(lease, now) === "active";
  return holds && lease.scopes.includes("details:read") ? { ...member, auditor: lease } : member;
}

export function linkedMember(link: Lease): Member {
  const scopes: Scope[] = link.scopes.includes("hook:control") ? ["hook:observe", "hook:control"] : ["hook:observe"];
  return { id: memberId({ agent: link.agent }), link, scopes, by: {} };
}

/** The route in a linked hook's lease. No such route exists, so that lease works only through the link's own lease. */
export const linkedHookRoute = "/linked-hook";

/** The member that issued a lease. The ledger's own have none. */
export function issuerOf(lease: Lease | undefined): string | undefined {
  return lease?.machine ?? (lease?.routes?.[0] === linkedHookRoute ? memberId({ agent: lease.agent }) : undefined);
}

/** Whether a member may read an entry. A person reads their own, and a CI job only the job's. */
export function mayRead({ machine, link, auditor }: Member, entry: Attestation): boolean {
  if (auditor) return true;
  if (link) return !entry.machine && entry.agent === link.agent && entry.channel === "hook";
  return entry.machine !== undefined && (machine?.ci ? entry.machine === machine.id : entry.person === machine?.person);
}
