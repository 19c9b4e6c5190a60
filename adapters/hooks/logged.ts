import { existsSync } from "node:fs";
import type { Home } from "../../infra/home.js";
import { askEntries, askHookState, readLink } from "../../ingest/linked/link.js";
import { plainDigest } from "../../ledger/digests.js";
import { type Evidence, openEvidence, readRecords } from "../../ledger/evidence.js";
import { currentInstall, type HookInstall, hookInstallFold } from "../../ledger/state/installs.js";
import { type Leases, leaseFold } from "../../ledger/state/leases.js";
import { canonicalJson } from "../../proto/canonical-json.js";
import type { Entry } from "../../proto/entry.js";
import type { Site } from "./site.js";

/** What the log says of hooks. */
export interface LoggedHooks {
  /** Nothing before the home's first use, or in a linked home, which takes its ledger's word. */
  readonly evidence: Evidence | undefined;
  readonly leases: Leases;
  current(id: string): HookInstall | undefined;
  entriesAt(indexes: readonly number[]): Entry[] | Promise<Entry[]>;
}

export async function readLoggedHooks(home: Home): Promise<LoggedHooks> {
  const link = readLink(home);
  if (link) {
    const { leases, installs } = await askHookState(link);
    const entriesAt = (indexes: readonly number[]): Promise<Entry[]> => askEntries(link, { indexes: indexes.join() });
    return { evidence: undefined, leases, current: (id) => currentInstall(installs, id), entriesAt };
  }
  if (!existsSync(home.keys))
    return { evidence: undefined, leases: new Map(), current: () => undefined, entriesAt: () => [] };
  const evidence = openEvidence(home);
  const installs = readRecords(evidence, hookInstallFold);
  const { log } = evidence;
  return {
    evidence,
    leases: readRecords(evidence, leaseFold),
    current: (id) => currentInstall(installs, id),
    entriesAt: (indexes) => indexes.filter((index) => index < log.size).map((index) => log.entry(index)),
  };
}

/** The digest of the handlers that a settings file has now, to compare with the signed one. */
export function digestHandlers({ handlers }: Site): string | undefined {
  const byEvent = Object.fromEntries(handlers.map(({ event, value }) => [event, value]));
  return Object.keys(byEvent).length === handlers.length ? plainDigest(canonicalJson(byEvent)) : undefined;
}
