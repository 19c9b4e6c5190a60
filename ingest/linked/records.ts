// The records that a linked home may ask for. Each is rebuilt from checked fields, and concerns its own agent only.
import { z } from "zod";
import type { Signer } from "../../ledger/proofs/note.js";
import {
  type HookInstalls,
  healthEvent,
  hookProviderIds,
  installedEvent,
  removedEvent,
} from "../../ledger/state/installs.js";
import { type Leases, renewLease, revokeLease } from "../../ledger/state/leases.js";
import { recordEvent } from "../../ledger/state/record.js";
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { codePattern, digestPattern } from "../../proto/ids.js";
import { limits } from "../../proto/limits.js";
import { hookLeaseMillis } from "../edge/hooks/upkeep.js";

export interface Standing {
  readonly agent: string;
  readonly leases: Leases;
  readonly installs: HookInstalls;
  readonly auditor: Signer;
  readonly now: number;
}

/** No route has this path, so a linked hook's lease opens nothing by itself, and ends with the link's. */
const linkedHookRoute = "/linked-hook";

const leaseId = z.string().regex(/^ls_[0-9a-f]{16}$/);
const hookId = z.string().regex(/^hk_[0-9a-f]{16}$/);
const digest = z.string().regex(digestPattern);
const code = z.string().regex(codePattern);

const leaseChange = z.union([
  z.object({ change: z.literal("issued"), lease: z.object({ id: leaseId, tokenHash: z.hash("sha256") }) }),
  z.object({ change: z.enum(["renewed", "revoked"]), id: leaseId }),
]);
const installChange = z.union([
  z.object({ change: z.literal("removed"), id: hookId }),
  z.object({
    change: z.literal("installed"),
    id: hookId,
    provider: z.enum(hookProviderIds),
    mode: z.literal("observe"),
    scope: z.enum(["project", "user"]),
    project: z.string().max(limits.nameCharacters).optional(),
    content: z.literal("none"),
    leaseId,
    events: z.array(z.string().max(64)).max(32),
    digests: z.object({ handlers: digest, script: digest, fallback: digest }),
  }),
]);
const healthChange = z.object({
  leaseId,
  state: z.enum(["not_installed", "awaiting_first_event", "observed", "fail_closed"]),
  reasons: z.array(code).max(32),
  eventIndex: z.int().min(0).optional(),
});
const gap = z.object({ item: z.string().regex(/^\d{16}\.\d{1,10}\.\d{1,10}\./), events: z.int().min(0), cause: code });

const rules: Record<string, (body: unknown, standing: Standing) => Event | false> = {
  lease(body, standing) {
    const asked = leaseChange.parse(body);
    const { agent, leases, now } = standing;
    if (asked.change !== "issued") {
      return (
        isOwnLease(asked.id, standing) &&
        (asked.change === "revoked" ? revokeLease(asked.id, now) : renewLease(asked.id, now + hookLeaseMillis))
      );
    }
    const terms = {
      agent,
      scopes: ["hook:observe"],
      routes: [linkedHookRoute],
      issuedAt: now,
      expiresAt: now + hookLeaseMillis,
    };
    // A draft may come twice, but must never bring a revoked lease back.
    const held = leases.get(asked.lease.id);
    const isFree = !held || (isOwnLease(held.id, standing) && held.revokedAt === undefined);
    return isFree && recordEvent("lease", { change: "issued", lease: { ...asked.lease, ...terms } });
  },
  hook_install(body, standing) {
    const { agent, installs, auditor } = standing;
    const asked = installChange.parse(
      JSON.parse(z.object({ signed: z.string() }).parse(body).signed.split("\n")[1] ?? ""),
    );
    if ([...installs.values()].some(({ id, leaseId }) => id === asked.id && !isOwnLease(leaseId, standing)))
      return false;
    if (asked.change === "removed") return removedEvent(asked.id, auditor);
    const { change: _, ...terms } = asked;
    return isOwnLease(terms.leaseId, standing) && installedEvent({ ...terms, agent }, auditor);
  },
  hook_health(body, standing) {
    const { leaseId, ...change } = healthChange.parse(body);
    const install = standing.installs.get(leaseId);
    return install !== undefined && isOwnLease(leaseId, standing) && healthEvent(install, change);
  },
  spool_gap(body, { agent }) {
    const asked = gap.parse(body);
    const item = `${asked.item.split(".", 3).join(".")}.${agent}.spool`;
    return recordEvent("spool_gap", { ...asked, item }, `gap:${item}`);
  },
};

/** The record that the ledger will log for the one that a linked home drafted. */
export function admitRecord({ record }: Event, standing: Standing): Event {
  const type = record?.type ?? "";
  let admitted: Event | false | undefined;
  try {
    admitted = Object.hasOwn(rules, type) && rules[type]?.(JSON.parse(record?.body ?? ""), standing);
  } catch {
    // Refused below, like any other record that it may not log.
  }
  if (admitted) return admitted;
  throw new LedgerError(
    "lease_forbidden",
    `a linked home can log only the observing hooks of ${standing.agent}. Run this as the ledger's user.`,
  );
}

/** Whether a lease is one that was made for a hook of this agent's linked home. */
export function isOwnLease(id: string, { agent, leases }: Pick<Standing, "agent" | "leases">): boolean {
  const lease = leases.get(id);
  return lease?.agent === agent && lease.routes?.[0] === linkedHookRoute;
}
