// Logs what a joined machine or linked home sends. It is attributed to that member, whatever the frame claims.
import { hash } from "node:crypto";
import type { Claim } from "../../../ledger/budgets/claim.js";
import { type HookInstalls, hookInstallFold } from "../../../ledger/state/installs.js";
import type { Leases } from "../../../ledger/state/leases.js";
import type { Live } from "../../../ledger/state/ledger-state.js";
import { ledgerAttestation } from "../../../ledger/state/record.js";
import type { Attestation } from "../../../proto/entry.js";
import { isRetryable, LedgerError } from "../../../proto/errors.js";
import { decodeEvent, encodeEvent } from "../../../proto/event.js";
import type { SourcedEvent, Submission } from "../../../proto/frame.js";
import { agentPattern, ledgerAgent } from "../../../proto/ids.js";
import { isLogged, type Refused, type Result, refused } from "../../../proto/receipt.js";
import type { Access } from "../../access.js";
import { type Candidate, candidateOf } from "../../admission.js";
import { withinRate } from "../../bridge.js";
import type { ProvedReceipt } from "../../edge/delivery/transport.js";
import { grantClaim } from "../claims.js";
import type { Server } from "../context.js";
import { admitDraft } from "./drafts.js";
import { issuerOf, type Member } from "./members.js";

export class MemberAdmission {
  readonly installs: Live<HookInstalls>;
  readonly #server: Server;
  readonly #access: Access;

  constructor(server: Server, access: Access) {
    this.#server = server;
    this.#access = access;
    this.installs = server.records.follow(hookInstallFold);
  }

  /** Logs a member's frame. A refusal is logged too, because nobody on the machine may be there to see it. */
  async submit(member: Member, frame: Submission, withProof = false): Promise<ProvedReceipt> {
    const receipt =
      frame.agent === ledgerAgent ? await this.#records(member, frame) : await this.#events(member, frame, withProof);
    // The writer notes a conflict itself.
    const refusal = receipt.results.find(
      (result): result is Refused =>
        !isLogged(result) && !isRetryable(result.status) && result.code !== "event_conflict",
    );
    const agent = member.link?.agent ?? (agentPattern.test(frame.agent) ? frame.agent : ledgerAgent);
    if (refusal) await this.#server.intake.noteRejection({ agent, channel: "ledger", ...member.by }, refusal);
    return receipt;
  }

  async claim(member: Member, claim: Claim): Promise<void> {
    if (!member.scopes.includes("hook:control") || claim.agent !== (member.link?.agent ?? claim.agent))
      throw new LedgerError("lease_forbidden", "this link's lease does not allow control of that agent.");
    await grantClaim(this.#server, claim, member.by);
  }

  /** Logs a member's records one at a time, because each may depend on the one before it. */
  async #records(member: Member, { events, late }: Submission): Promise<ProvedReceipt> {
    const { intake, keyring } = this.#server;
    const from = { ...ledgerAttestation, ...member.by, leaseId: member.link?.id, late };
    const results: Result[] = [];
    let checkpoint = "";
    for (const { bytes } of events) {
      const [leases, installs, { approvals }] = await Promise.all([
        this.#access.leases.current(),
        this.installs.current(),
        this.#server.approvalRecords(),
      ]);
      const known = { member, leases, installs, approvals, auditor: keyring.auditor, now: Date.now() };
      const sourceDigest = Buffer.concat([Buffer.of(1), hash("sha256", bytes, "buffer")]);
      const candidate = candidateOf(() => ({
        bytes: encodeEvent(admitDraft(decodeEvent(bytes), known)),
        sourceDigest,
      }));
      const receipt = await intake.submit(from, this.#withinRate(member, [candidate]));
      results.push(...receipt.results);
      checkpoint = receipt.checkpoint || checkpoint;
    }
    return { checkpoint, results };
  }

  async #events(member: Member, frame: Submission, withProof: boolean): Promise<ProvedReceipt> {
    let from: Attestation;
    try {
      from = attestationOf(member, frame, await this.#access.leases.current());
    } catch (error) {
      if (isRetryable(LedgerError.of(error).status)) throw error;
      return { checkpoint: "", results: frame.events.map(() => refused(error)) };
    }
    const events =
      from.channel === "ledger" ? frame.events.map((one) => candidateOf(() => ownRejection(one))) : frame.events;
    return this.#server.intake.submit(from, this.#withinRate(member, events), withProof);
  }

  #withinRate({ link }: Member, candidates: readonly Candidate[]): readonly Candidate[] {
    return link ? withinRate(this.#access, link, candidates).candidates : candidates;
  }
}

function attestationOf(member: Member, frame: Submission, leases: Leases): Attestation {
  const { agent, channel, late, machine = member.by.machine, person = member.by.person } = frame;
  const lease = leases.get(frame.leaseId ?? "");
  const isOwnLease = issuerOf(lease) === member.id;
  const { link } = member;
  if (link) {
    if (channel !== "hook" && channel !== "ledger")
      throw new LedgerError(
        "lease_forbidden",
        "a linked home carries only hooks. Set LEDGER_URL and LEDGER_LEASE for anything else.",
      );
    return { agent: link.agent, channel, late, leaseId: isOwnLease ? lease?.id : link.id };
  }
  if (machine !== member.by.machine || person !== member.by.person || (lease && !isOwnLease))
    throw new LedgerError(
      "not_yours",
      "the frame names another machine, person or lease. A machine speaks only for itself.",
    );
  if (!agentPattern.test(agent) || channel === "nats" || (lease && lease.agent !== agent))
    throw new LedgerError("not_yours", "the frame names an agent or a way in that this machine cannot speak for.");
  // A lease from before the machine joined this log is unknown here, and its events are still the machine's.
  return { agent, channel, late, leaseId: lease?.id, ...member.by };
}

/** On the ledger's own channel, an edge may log only notes about events that it has rejected. */
function ownRejection({ bytes }: SourcedEvent): SourcedEvent {
  const { id, rejection } = decodeEvent(bytes);
  if (rejection) return { bytes: encodeEvent({ id, kind: "security", phase: "note", rejection }) };
  throw new LedgerError("not_yours", "only the ledger speaks on its own channel.");
}
