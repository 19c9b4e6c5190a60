// The status of each joined machine. `ledger fleet`, the table `machines` and Watch all get it from here.

import * as z from "zod/mini";
import type { Entry } from "../../proto/entry.js";
import { isoTime } from "../../proto/time.js";
import { grouped } from "../grouped.js";
import { type HookInstall, type HookState, hookInstallFold } from "../state/installs.js";
import { type Machine, teamFold } from "../state/machines.js";
import { policyFold } from "../state/policy.js";
import { foldRecords, parsedIn } from "../state/record.js";
import type { VaultReader } from "../vault/reader.js";
import { type Name, nameIn } from "./names.js";

/** A running server's latest contact with a machine. It changes too often to be logged. */
export interface Heard {
  readonly at: number;
  readonly unsent: number;
  /** `ledger flush` has emptied it, and it has sent nothing since. */
  readonly flushed: boolean;
}

export interface Problem {
  readonly reason: string;
  readonly detail: string;
  readonly remedy: string;
}

export interface FleetHook extends Pick<HookInstall, "id" | "provider" | "agent" | "mode" | "scope"> {
  readonly project: string | null;
  readonly state: HookState;
  readonly reasons: readonly string[];
}

export interface FleetMachine {
  readonly id: string;
  /** The names are null once they are erased, and while the vault is locked. */
  readonly person: string | null;
  readonly personId: string;
  readonly name: string | null;
  readonly state: "ok" | "attention" | "silent" | "revoked";
  readonly reasons: readonly string[];
  readonly problems: readonly Problem[];
  readonly lastSeenAt: string;
  readonly version: string | null;
  readonly policyDigest: string | null;
  readonly policyCurrent: boolean;
  readonly ci: Name["ci"] | null;
  /** As the machine last reported. */
  readonly unsent: number;
  readonly hooks: readonly FleetHook[];
}

export const fleetTypes = [...teamFold.types, ...hookInstallFold.types, ...policyFold.types, "spool_gap"];

/** A gap or a removed hook cannot be mended, so it asks for attention only for this long. */
const noticeMillis = 7 * 86_400_000;
/** A new policy takes a moment to reach a machine, and its report a moment to come back. */
const policyGraceMillis = 10_000;

const gapShape = z.object({ events: z.number(), cause: z.string() });

export interface FleetSources {
  /** The log's records of `fleetTypes`. */
  readonly records: readonly Entry[];
  readonly vault: Pick<VaultReader, "read">;
  readonly heard?: ReadonlyMap<string, Heard> | undefined;
  readonly now: number;
}

export function fleetOf({ records, vault, heard, now }: FleetSources): FleetMachine[] {
  const { machines, people } = foldRecords(teamFold, records);
  const policy = foldRecords(policyFold, records);
  const byMachine = grouped(records, ({ machine = "" }) => machine);
  return [...machines.values()].map((machine) => {
    const { id, status, silence } = machine;
    const own = byMachine.get(id) ?? [];
    const installs = [...foldRecords(hookInstallFold, own).values()];
    const policyCurrent = status?.policyDigest === policy?.digest;
    const isBehind =
      status && !policyCurrent && !silence && now - (policy?.sealedAtMicros ?? 0) / 1000 > policyGraceMillis;
    const ended = endOf(machine, now);
    const troubles = [
      ...(status?.problems ?? []).map(reportedProblem),
      ...newestOfEach(installs).flatMap((install) => problemsOfHook(install, installs, now)),
      ...(status?.blindSpots ?? []).map(blindSpotProblem),
      ...own.flatMap((entry) => gapProblem(entry, now)),
      ...(isBehind ? [policyBehind] : []),
    ];
    const problems = ended ? [ended] : [...(silence ? [silenceProblem(silence.stopped)] : []), ...troubles];
    const last = heard?.get(id);
    const lastSeen = Math.max(
      last?.at ?? 0,
      silence?.lastSeenAt ?? (own.at(-1) ?? machine.joined).recordedAtMicros / 1000,
    );
    const name = nameIn(vault, machine.joined);
    return {
      id,
      person: nameIn(vault, people.get(machine.person))?.name ?? null,
      personId: machine.person,
      name: name?.name ?? null,
      state: ended ? "revoked" : silence ? "silent" : troubles.length > 0 ? "attention" : "ok",
      reasons: [...new Set(problems.map(({ reason }) => reason))],
      problems,
      lastSeenAt: isoTime(Math.floor(lastSeen) * 1000),
      version: status?.version ?? null,
      policyDigest: status?.policyDigest ?? null,
      policyCurrent,
      ci: name?.ci ?? null,
      unsent: last?.unsent ?? silence?.unsent ?? 0,
      hooks: newestOfEach(installs).map(describeHook),
    };
  });
}

const policyBehind: Problem = {
  reason: "policy_outdated",
  detail: "it does not enforce the newest sealed policy",
  remedy: 'Run "ledger status" on the machine.',
};

function endOf({ revoked, expiresAt, ci }: Machine, now: number): Problem | undefined {
  const remedy = "It needs a new invitation to record again.";
  if (revoked) return { reason: "offboarded", detail: "its person was offboarded", remedy };
  if (expiresAt > now) return undefined;
  return ci
    ? { reason: "job_ended", detail: "the job is over, and its credential has ended", remedy: "Nothing needs doing." }
    : { reason: "credential_expired", detail: "its credential ended after going unused", remedy };
}

function silenceProblem(stopped: boolean): Problem {
  return stopped
    ? { reason: "stopped", detail: "its edge was stopped", remedy: 'Run "ledger up" on the machine.' }
    : {
        reason: "not_heard",
        detail: "the server no longer hears from it",
        remedy: "It may be asleep or offline. What it records meanwhile comes when it returns.",
      };
}

function reportedProblem(reason: string): Problem {
  if (reason !== "history_conflict")
    return { reason, detail: "the machine reports a fault", remedy: 'Run "ledger doctor" on the machine.' };
  const detail = "it has seen a signed checkpoint that this log does not extend, and refuses this log";
  return {
    reason,
    detail,
    remedy: "The server was restored or rewritten. The machine holds both checkpoints in conflicts/ in its home.",
  };
}

function blindSpotProblem(client: string): Problem {
  const remedy = 'Have its person remove it, or run it under "ledger wrap any --sandbox".';
  return { reason: "blind_spot", detail: `${client} is installed, and no hook can record it`, remedy };
}

function newestOfEach(installs: readonly HookInstall[]): HookInstall[] {
  return [...new Map(installs.map((install) => [install.id, install])).values()];
}

function describeHook({ id, provider, agent, mode, scope, project, health, untilMicros }: HookInstall): FleetHook {
  const { state = "awaiting_first_event", reasons = [] } = health.at(-1) ?? {};
  const status =
    untilMicros === undefined ? { state, reasons } : ({ state: "not_installed", reasons: ["hook_removed"] } as const);
  return { id, provider, agent, mode, scope, project: project ?? null, ...status };
}

/** `installs` are all those that the hook's machine has had. */
export function problemsOfHook(install: HookInstall, installs: readonly HookInstall[], now: number): Problem[] {
  const { provider, project, scope, untilMicros } = install;
  const { state, reasons } = describeHook(install);
  const hook = `the ${provider} hook${project ? ` in ${project}` : ""}`;
  const remedy = `On the machine, run "ledger hooks install --provider ${provider}${scope === "project" ? '" in that project' : ` --${scope}"`}.`;
  if (state === "fail_closed")
    return reasons.map((reason) => ({ reason, detail: `${hook} is changed or turned off`, remedy }));
  const isCovered = installs.some(
    (other) =>
      other.untilMicros === undefined &&
      other.provider === provider &&
      (other.scope !== "project" || (scope === "project" && other.project === project)),
  );
  const isRecent = untilMicros !== undefined && now - untilMicros / 1000 < noticeMillis;
  return isRecent && !isCovered ? [{ reason: "hook_removed", detail: `${hook} was removed`, remedy }] : [];
}

function gapProblem(entry: Entry, now: number): Problem[] {
  const gap = parsedIn(entry, "spool_gap", gapShape);
  if (!gap || now - entry.recordedAtMicros / 1000 > noticeMillis) return [];
  const lost = gap.events > 0 ? `${gap.events} of its events never arrived` : "events may have been lost from it";
  const detail = `${lost} (${gap.cause}, entry ${entry.index})`;
  return [{ reason: "spool_gap", detail, remedy: "Ask its person what happened. The record has a gap there." }];
}
