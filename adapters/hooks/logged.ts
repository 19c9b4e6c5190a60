import type { Home } from "../../infra/home.js";
import { provedEntries } from "../../ingest/edge/remote/reading.js";
import { plainDigest } from "../../ledger/digests.js";
import { currentInstall, type HookInstall, hookInstallFold } from "../../ledger/state/installs.js";
import { type Leases, leaseFold } from "../../ledger/state/leases.js";
import { storedState } from "../../ledger/state/stored.js";
import { canonicalJson } from "../../proto/canonical-json.js";
import type { Entry } from "../../proto/entry.js";
import { hasCode } from "../../proto/errors.js";
import type { Site } from "./site.js";

/** What the log says of this home's hooks. */
export interface LoggedHooks {
  readonly leases: Leases;
  /** The joined machine that this home is. */
  readonly machine: string | undefined;
  current(id: string): HookInstall | undefined;
  /** The entries at these indexes, leaving out any that cannot be proved now. */
  entriesAt(indexes: readonly number[]): Promise<Entry[]>;
}

export function readLoggedHooks(home: Home): LoggedHooks {
  const { machine, read, entriesAt } = storedState(home);
  const installs = read(hookInstallFold);
  const fromServer = (indexes: readonly number[]): Promise<Entry[]> =>
    provedEntries(home, indexes).catch((error: unknown) => (hasCode(error, "tampered") ? Promise.reject(error) : []));
  return {
    leases: read(leaseFold),
    machine,
    current: (id) => currentInstall(installs, id, machine),
    entriesAt: async (indexes) => (indexes.length === 0 ? [] : (entriesAt?.(indexes) ?? fromServer(indexes))),
  };
}

/** The digest of the handlers that a settings file has now, to compare with the signed one. */
export function digestHandlers({ handlers }: Pick<Site, "handlers">): string | undefined {
  const byEvent = Object.fromEntries(handlers.map(({ event, value }) => [event, value]));
  return Object.keys(byEvent).length === handlers.length ? plainDigest(canonicalJson(byEvent)) : undefined;
}
