// The records that a member may ask for. Each is rebuilt from checked fields, and concerns that member alone.
import * as z from "zod/mini";
import type { Signer } from "../../../ledger/proofs/note.js";
import { approvalRecord, requestedEvent } from "../../../ledger/state/approvals.js";
import { alertFreezeEvent, freezeRecord } from "../../../ledger/state/freezes.js";
import {
  type HookInstalls,
  healthEvent,
  healthRecord,
  installedEvent,
  installRecord,
  removedEvent,
} from "../../../ledger/state/installs.js";
import { type Leases, leaseRecord, renewLease, revokeLease } from "../../../ledger/state/leases.js";
import { recordEvent } from "../../../ledger/state/record.js";
import { LedgerError } from "../../../proto/errors.js";
import type { Event } from "../../../proto/event.js";
import { agentPattern, codePattern, digestPattern } from "../../../proto/ids.js";
import { limits } from "../../../proto/limits.js";
import { hookLeaseMillis } from "../../edge/hooks/maintenance.js";
import { issuerOf, linkedHookRoute, type Member } from "./members.js";

export interface Known {
  readonly member: Member;
  readonly leases: Leases;
  readonly installs: HookInstalls;
  readonly approvals: ReadonlyMap<string, unknown>;
  readonly auditor: Signer;
  readonly now: number;
}

const gapShape = z.object({
  item: z.string().check(z.regex(/^\d{16}\.\d{1,16}\.\d{1,10}\.[\w-]{1,100}\.spool$/)),
  events: z.int().check(z.gte(0)),
  cause: z.string().check(z.regex(codePattern)),
});

const rules: Record<string, (body: unknown, known: Known) => Event | false> = {
  lease(body, known) {
    const asked = leaseRecord.parse(body);
    const { member, leases, now } = known;
    if (asked.change === "revoked") return isOwn(asked.id, known) && revokeLease(asked.id, asked.at);
    const until = (wanted: number): number => (member.link ? Math.min(wanted, now + hookLeaseMillis) : wanted);
    if (asked.change === "renewed") return isOwn(asked.id, known) && renewLease(asked.id, until(asked.expiresAt));
    const { lease } = asked;
    const isSound = /^[0-9a-f]{64}$/.test(lease.tokenHash) && lease.id === `ls_${lease.tokenHash.slice(0, 16)}`;
    // A draft may come twice, and is then a repeat. It must never take another's lease, or bring a revoked one back.
    const held = leases.get(lease.id);
    const isFree = !held || (isOwn(held.id, known) && held.revokedAt === undefined);
    if (!isSound || !isFree || !agentPattern.test(lease.agent)) return false;
    const scopes = lease.scopes.filter((scope) => member.scopes.includes(scope));
    const terms = member.link && { agent: member.link.agent, routes: [linkedHookRoute] };
    const issued = { ...lease, ...terms, scopes, expiresAt: until(lease.expiresAt), machine: member.machine?.id };
    return recordEvent("lease", { change: "issued", lease: { ...issued, signIn: undefined } });
  },
  hook_install(body, known) {
    const { member, installs, leases, auditor } = known;
    const asked = installRecord.parse(
      JSON.parse(z.object({ signed: z.string() }).parse(body).signed.split("\n")[1] ?? ""),
    );
    const isAnothers = [...installs.values()].some(
      ({ id, machine, leaseId }) => id === asked.id && machine === member.machine?.id && !isOwn(leaseId, known),
    );
    if (isAnothers || !/^hk_[0-9a-f]{16}$/.test(asked.id)) return false;
    if (asked.change === "removed") return removedEvent(asked.id, auditor);
    const { change: _, ...terms } = asked;
    const lease = leases.get(terms.leaseId);
    const isAllowed =
      !member.link ||
      (terms.content === "none" && (terms.mode === "observe" || member.scopes.includes("hook:control")));
    const isSound = Object.values(terms.digests).every((digest) => digestPattern.test(digest));
    return (
      isAllowed &&
      isSound &&
      lease !== undefined &&
      isOwn(lease.id, known) &&
      installedEvent({ ...terms, agent: lease.agent }, auditor)
    );
  },
  hook_health(body, known) {
    const { id: _, leaseId, ...change } = healthRecord.parse(body);
    const install = known.installs.get(leaseId);
    const isSound = change.reasons.every((reason) => codePattern.test(reason));
    return isSound && install !== undefined && isOwn(leaseId, known) && healthEvent(install, change);
  },
  approval(body, { member, approvals }) {
    const asked = approvalRecord.parse(body);
    if (asked.change !== "requested" || !member.scopes.includes("hook:control")) return false;
    const { id, agent } = asked.request;
    const isOwnAgent = agentPattern.test(agent) && agent === (member.link?.agent ?? agent);
    return isOwnAgent && /^apr_[0-9a-f]{16}$/.test(id) && !approvals.has(id) && requestedEvent(asked.request);
  },
  freeze(body, { member, now }) {
    const asked = freezeRecord.parse(body);
    if (asked.change !== "frozen" || !member.machine) return false;
    const { agent, rule = "", since, until = Number.POSITIVE_INFINITY } = asked.freeze;
    const whom = { agent, rule, machine: member.machine.id };
    const start = Math.min(since, now);
    return agentPattern.test(agent) && codePattern.test(rule) && alertFreezeEvent(whom, start, until - start);
  },
  spool_gap(body, { member }) {
    const gap = gapShape.parse(body);
    const item = member.link ? gap.item.replace(/[\w-]+\.spool$/, `${member.link.agent}.spool`) : gap.item;
    return recordEvent("spool_gap", { ...gap, item }, `gap:${item}`);
  },
};

/** The record that the ledger will log for the one that a member drafted. */
export function admitDraft(draft: Event, known: Known): Event {
  const { type = "", body = "" } = draft.record ?? {};
  let admitted: Event | false | undefined;
  try {
    admitted = body.length <= limits.eventBytes && Object.hasOwn(rules, type) && rules[type]?.(JSON.parse(body), known);
  } catch {
    // Refused below, like any other record that it may not log.
  }
  // With the draft's id, the edge knows its record when the feed brings it back, and sending it again is a repeat.
  if (admitted && type === "spool_gap") return admitted;
  if (admitted && /^rec_[0-9a-f]{32}$/.test(draft.id)) {
    return { ...admitted, id: draft.id, content: type === "approval" ? draft.content : undefined };
  }
  throw new LedgerError(
    "lease_forbidden",
    `this home can log only its own leases, hooks and requests for approval, and not this record (${type.slice(0, 64)}). Run this where the log is.`,
  );
}

function isOwn(leaseId: string, { member, leases }: Known): boolean {
  return issuerOf(leases.get(leaseId)) === member.id;
}
