import type { HookInstall } from "../../../ledger/state/installs.js";
import { type Lease, permit } from "../../../ledger/state/leases.js";
import { isRetryable, LedgerError } from "../../../proto/errors.js";
import type { SpoolHandler } from "../delivery/drain.js";
import type { SpoolItem } from "../delivery/spool.js";
import type { TranscriptFollower } from "../transcripts/follower.js";
import { attachStored } from "./content.js";
import { addFaultDenial } from "./denial.js";
import { type Attribution, attributionOf, otherAgentOf } from "./guests.js";
import type { HookHost } from "./host.js";
import type { Maintenance } from "./maintenance.js";
import type { OpenSessions } from "./open-sessions.js";
import { hookRunIn, type SpooledHookRun, transcriptIn } from "./spooled.js";

interface Parts {
  readonly host: HookHost;
  readonly sessions: OpenSessions;
  readonly maintenance: Maintenance;
  readonly transcripts: TranscriptFollower | undefined;
}

/** Consecutive spooled hook runs that can be logged in one submission. */
interface Run {
  readonly install: HookInstall;
  readonly attribution: Attribution;
  readonly sessionId: string | undefined;
  /**
   * Undefined for denials made under an invalid lease. Those must be logged too, so the home's spool is trusted for
   * them.
   */
  readonly lease: Lease | undefined;
  readonly items: (SpooledHookRun & { name: string })[];
}

/** Logs spooled hook runs, marked as late. Each is accepted if its lease was valid at the time that it was spooled. */
export async function drainHookRuns(items: readonly SpoolItem[], parts: Parts): ReturnType<SpoolHandler> {
  const [leases, installs] = await Promise.all([parts.host.leases.current(), parts.host.installs.current()]);
  const undeliverable = [];
  const runs: Run[] = [];
  for (const item of items) {
    const spooled = { ...hookRunIn(item), name: item.name };
    const { sessionId, selfTest } = spooled.hookRun;
    const install = installs.get(spooled.leaseId);
    const { lease, refusal = "lease_unknown" } = judge(leases.get(spooled.leaseId), item.spooledAt);
    if (!install || !(lease || spooled.denial)) {
      undeliverable.push({ name: item.name, cause: refusal });
      continue;
    }
    if (selfTest) parts.maintenance.selfTests.set(selfTest, true);
    const last = runs.at(-1);
    const attribution = attributionOf(install, spooled.hookRun);
    const isSame =
      last?.install === install && last.sessionId === sessionId && last.attribution.agent === attribution.agent;
    if (isSame && last.lease === lease) last.items.push(spooled);
    else runs.push({ install, attribution, sessionId, lease, items: [spooled] });
  }
  for (const run of runs) {
    try {
      await logRun(run, parts);
    } catch (error) {
      const { status, code } = LedgerError.of(error);
      if (isRetryable(status)) throw error;
      for (const { name } of run.items) undeliverable.push({ name, cause: code });
    }
  }
  return undeliverable;
}

async function logRun(run: Run, { host, sessions, maintenance, transcripts }: Parts): Promise<void> {
  const { install, attribution, sessionId, lease } = run;
  const { agent } = attribution;
  // The guest's own hook has spooled the same payloads, under digests of its own. Only a denial adds anything to them.
  const installs = await host.installs.current();
  const items = run.items.filter(({ hookRun, denial }) => denial || !otherAgentOf(install, hookRun, installs, host));
  const from = { agent, leaseId: lease && attribution.leaseId, channel: "hook", late: true } as const;
  await sessions.record(from, sessionId, (pair) => {
    for (const { hookRun, denial, stored } of items) {
      const pairing = pair(hookRun, { ...install, agent });
      if (stored) attachStored(stored, pairing.events);
      if (denial) addFaultDenial(pairing, denial);
    }
  });
  await discardUnused(run, host);
  if (!lease) return;
  const last = items.findLast(({ transcript }) => transcript);
  for (const item of items) {
    const transcript = item.transcript && transcriptIn(host.digestKey(agent), item);
    // A transcript file is read once, after the last item. Lines sent inside a payload are unique to it, so each is
    // read.
    if (transcript && (transcript.lines || item === last))
      await transcripts?.follow(attribution, item.hookRun, transcript);
  }
  maintenance.renew(lease);
}

/**
 * Destroys the content that was stored for a payload which proved to be a repeat. No entry refers to that copy, so
 * erasing the action would miss it.
 */
async function discardUnused({ sessionId, items }: Run, host: HookHost): Promise<void> {
  const all = items.flatMap(({ stored }) => stored ?? []);
  if (all.length === 0 || !sessionId) return;
  const used = new Set(
    [...host.recall(sessionId)].flatMap(({ event }) => event.content ?? []).map(({ digest }) => digest),
  );
  for (const { actionId, contents } of all)
    if (!Object.values(contents).some(({ digest }) => used.has(digest)))
      await host.vault?.discard({ actionId, sessionId });
}

function judge(lease: Lease | undefined, at: number): { lease?: Lease; refusal?: string } {
  try {
    return { lease: permit(lease, { scopes: ["hook:observe", "hook:control"] }, at) };
  } catch (error) {
    return { refusal: LedgerError.of(error).code };
  }
}
