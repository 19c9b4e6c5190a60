import { existsSync } from "node:fs";
import type { Home } from "../../infra/home.js";
import { plainDigest } from "../../ledger/digests.js";
import { type Evidence, openEvidence, readRecords } from "../../ledger/evidence.js";
import { currentInstall, type HookInstall, hookInstallFold } from "../../ledger/hooks/installs.js";
import { type Leases, leaseFold } from "../../ledger/records/leases.js";
import { canonicalJson } from "../../proto/canonical-json.js";
import type { Site } from "./site.js";

/** What the log says of hooks. */
export interface LoggedHooks {
  /** Nothing before the home's first use. */
  readonly evidence: Evidence | undefined;
  readonly leases: Leases;
  current(id: string): HookInstall | undefined;
}

export function readLoggedHooks(home: Home): LoggedHooks {
  if (!existsSync(home.keys)) return { evidence: undefined, leases: new Map(), current: () => undefined };
  const evidence = openEvidence(home);
  const installs = readRecords(evidence, hookInstallFold);
  return { evidence, leases: readRecords(evidence, leaseFold), current: (id) => currentInstall(installs, id) };
}

/** The digest of the handlers that a settings file has now, to compare with the signed one. */
export function digestHandlers({ handlers }: Site): string | undefined {
  const byEvent = Object.fromEntries(handlers.map(({ event, value }) => [event, value]));
  return Object.keys(byEvent).length === handlers.length ? plainDigest(canonicalJson(byEvent)) : undefined;
}
