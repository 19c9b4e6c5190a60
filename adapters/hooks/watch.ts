// An edge checks its own hooks regularly and logs each change, so that the server learns of a removed or disabled hook.

import { existsSync } from "node:fs";
import { warnOnce } from "../../infra/report.js";
import { repeat } from "../../infra/wait.js";
import { type Edge, keepRecord } from "../../ingest/edge/context.js";
import { hookFiles } from "../../ingest/edge/hooks/files.js";
import { type HealthChange, type HookInstall, healthEvent, hookInstallFold } from "../../ledger/state/installs.js";
import type { Leases } from "../../ledger/state/leases.js";
import { clientProblems, installProblems } from "./health.js";
import { readMetadata } from "./metadata.js";
import { placeIn } from "./place.js";
import { hookProviders } from "./providers.js";
import { siteAt } from "./site.js";

const everyMillis = 15_000;

/** Starts the checks, and returns a function that stops them. */
export function watchHooks(edge: Edge): () => Promise<void> {
  const live = edge.state.follow(hookInstallFold);
  /**
   * The previous check's findings. A fault is logged only when seen twice, so that an install in progress is not one.
   */
  let suspected = new Map<string, string>();

  async function look(): Promise<void> {
    const [installs, leases] = await Promise.all([live.current(), edge.access.leases.current()]);
    const found = new Map<string, string>();
    for (const install of [...installs.values()].filter(({ untilMicros }) => untilMicros === undefined)) {
      const { state, reasons } = install.health.at(-1) ?? { state: "awaiting_first_event", reasons: [] };
      const health = healthOf(edge, install, leases);
      if (!health || (health.state === state && health.reasons.join() === reasons.join())) continue;
      found.set(install.leaseId, JSON.stringify(health));
      const isSettled = health.state !== "fail_closed" || suspected.get(install.leaseId) === found.get(install.leaseId);
      if (isSettled) await keepRecord(edge.transport, healthEvent(install, health));
    }
    suspected = found;
  }
  return repeat(everyMillis, look, warnOnce("the hooks could not be checked"));
}

/** Returns undefined if the hook cannot be checked, because the release that installed it did not record its place. */
function healthOf({ home, identity }: Edge, install: HookInstall, leases: Leases): HealthChange | undefined {
  const { id, scope, health } = install;
  const metadata = readMetadata(hookFiles(home, id).metadata);
  const place = metadata && placeIn(metadata);
  const eventIndex = health.findLast((change) => change.eventIndex !== undefined)?.eventIndex;
  if (!metadata || !existsSync(hookFiles(home, id).script))
    return { state: "fail_closed", reasons: ["handler_tampered"], eventIndex };
  if (!place) return undefined;
  if (scope === "project" && !existsSync(place.root))
    return { state: "not_installed", reasons: ["project_gone"], eventIndex };
  let reasons: string[];
  try {
    const site = { ...siteAt(home, hookProviders[install.provider], scope, place.root, place.path), id };
    const ofClient = clientProblems(site, place.env).map(({ reason }) => reason);
    reasons = [
      ...ofClient,
      ...installProblems(home, site, install, { leases, machine: identity.machine }).map(([reason]) => reason),
    ];
  } catch {
    reasons = ["settings_ignored"];
  }
  const intact = eventIndex === undefined ? "awaiting_first_event" : "observed";
  return { state: reasons.length > 0 ? "fail_closed" : intact, reasons: [...new Set(reasons)], eventIndex };
}
