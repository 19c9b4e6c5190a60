// Reads an approval for a person: the call from the vault, whose agent asks, and what led there.
import type { Home } from "../../infra/home.js";
import { parsedJson } from "../../proto/json.js";
import { isoTime } from "../../proto/time.js";
import type { Evidence } from "../evidence.js";
import { digestKeyOf } from "../identity.js";
import { loadKeyring } from "../keys/keyring.js";
import { type Approval, approvalState } from "../state/approvals.js";
import type { Team } from "../state/machines.js";
import { nameIn } from "../team/names.js";
import { previewRole } from "../vault/expiry.js";
import type { VaultReader } from "../vault/reader.js";
import { stepsBefore } from "./lead-up.js";
import { digestPreview } from "./preview.js";
import { type ApprovalView, fieldsOf, isOpen, type Preview, previewShape } from "./view.js";
import { type ApprovalRecords, votersOf } from "./voting.js";

export interface Sources extends ApprovalRecords {
  readonly home: Home;
  readonly evidence: Evidence;
  /** Absent for a reader who may have no names. */
  readonly vault: Pick<VaultReader, "read"> | undefined;
  /** The reader may see the call's input. */
  readonly showsInput: boolean;
}

const problems = {
  withheld: "this reader may not see a call's input. Sign in as an approver or an auditor.",
  locked: 'the vault is locked. Run "ledger vault unlock" on the server.',
  erased: "its input was erased. Have the agent make the call again once this request has expired.",
  missing: "the vault does not have its input. Have the agent make the call again once this request has expired.",
  tampered: "its input was altered in the vault. Reject it.",
  forged: "the input that came with it is not that of the call. Reject it.",
} as const;

/** The emails of the people who have voted on these approvals, by their ids. */
export function voterNames(
  team: Team,
  vault: Pick<VaultReader, "read">,
  approvals: readonly Approval[],
): Record<string, string> {
  const voters = new Set(approvals.flatMap(({ votes }) => [...votes.keys()]));
  return Object.fromEntries(
    [...voters].flatMap((id) => {
      const name = nameIn(vault, team.people.get(id))?.name;
      return name ? [[id, name]] : [];
    }),
  );
}

/** Newest first. */
export function listApprovals({ approvals, policyDigest }: ApprovalRecords, all: boolean): Approval[] {
  const now = Date.now();
  return [...approvals.values()].filter((one) => all || isOpen(approvalState(one, policyDigest, now))).reverse();
}

export function describeApproval(sources: Sources, approval: Approval): ApprovalView {
  const { team, vault, evidence, policyDigest } = sources;
  const { request, entry, usedBy = null } = approval;
  const { id, agent, actionId, sessionId, tool, actionClass, commands, reason, quorum, waitUntil = 0 } = request;
  const now = Date.now();
  const state = approvalState(approval, policyDigest, now);
  const nameOf = (person = ""): string | undefined => vault && nameIn(vault, team.people.get(person))?.name;
  const isWaiting =
    isOpen(state) &&
    now < waitUntil &&
    evidence.find.action(actionId).every(({ event }) => ["requested", "decided", "note"].includes(event.phase));
  const read = previewOf(sources, approval);
  return {
    ...{ id, state, agent, actionId, sessionId, tool, actionClass, commands, reason, quorum },
    ...votersOf(approval, nameOf),
    requestedAt: isoTime(entry.recordedAtMicros),
    expiresAt: timeOf(request.expiresAt),
    waitingUntil: isWaiting ? timeOf(waitUntil) : undefined,
    usedBy,
    person: nameOf(entry.person),
    personId: entry.person,
    machine: entry.machine,
    machineName: vault && nameIn(vault, team.machines.get(entry.machine ?? "")?.joined)?.name,
    ...(typeof read === "string"
      ? { preview: null, previewProblem: problems[read] }
      : { ...read, summary: summaryOf(tool, read.preview) }),
  };
}

/** Describes an approval with the steps that led to it. This is slower, because it reads the whole session. */
export function describeInFull(sources: Sources, approval: Approval): ApprovalView {
  const { evidence, vault, showsInput } = sources;
  const steps = stepsBefore(evidence, approval, (entry, content) =>
    vault && showsInput ? vault.read(entry, content) : { state: "undisclosed" },
  );
  return { ...describeApproval(sources, approval), steps };
}

function previewOf(
  { home, vault, showsInput }: Sources,
  { request, entry }: Approval,
): { preview: Preview; previewId: string | undefined } | keyof typeof problems {
  if (!vault || !showsInput) return "withheld";
  const content = entry.event.content?.find(({ role }) => role === previewRole);
  if (!content) return "missing";
  const reading = vault.read(entry, content);
  if (reading.state !== "present") return reading.state;
  const preview = previewShape.safeParse(parsedJson(reading.bytes)).data;
  const digestKey = digestKeyOf(loadKeyring(home), { agent: request.agent, machine: entry.machine });
  const holds = preview && digestPreview(digestKey, request.tool, preview) === request.previewDigest;
  return holds ? { preview, previewId: content.digest } : "forged";
}

function summaryOf(tool: string, preview: Preview): string {
  const whole =
    preview.command ?? [tool, ...fieldsOf(preview).map(([name, text]) => `${name}: ${text.slice(0, 80)}`)].join("  ");
  return whole.length > 200 ? `${whole.slice(0, 199)}…` : whole;
}

/** A machine chose these times, so they are clamped. An invalid date would otherwise break the whole list. */
function timeOf(millis: number): string {
  return new Date(Math.max(0, Math.min(millis, 8.64e15))).toISOString();
}
