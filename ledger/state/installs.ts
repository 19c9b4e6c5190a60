// Which agent had which provider's hook, in which mode, from when to when. The log holds no path.
import type { Event } from "../../proto/event.js";
import type { Signer } from "../proofs/note.js";
import { type RecordFold, recordEvent, recordIn } from "./record.js";
import { sealedEvent, sealedIn } from "./sealed.js";

export const hookProviderIds = ["claude-code", "gemini-cli", "codex"] as const;
export type HookProviderId = (typeof hookProviderIds)[number];
export type HookMode = "observe" | "control";
export type HookState = "not_installed" | "awaiting_first_event" | "observed" | "fail_closed";

/** What `hooks install` signs. */
export interface HookTerms {
  /** It stays the same when the hook is installed again in the same place. */
  readonly id: string;
  /** Also the `adapter` of its events. */
  readonly provider: HookProviderId;
  readonly agent: string;
  readonly mode: HookMode;
  readonly scope: "project" | "user";
  readonly project?: string | undefined;
  readonly content: "none" | "redacted";
  /** Each change of terms has a lease of its own, so this ties an entry to the terms. */
  readonly leaseId: string;
  /** The provider's events that have a handler. */
  readonly events: readonly string[];
  /** Digests of the handlers in the provider's settings, and of the two files that they run. */
  readonly digests: { readonly handlers: string; readonly script: string; readonly fallback: string };
}

export interface HealthChange {
  readonly state: HookState;
  readonly reasons: readonly string[];
  /** The newest entry from the hook that was known then. */
  readonly eventIndex?: number | undefined;
}

/** A stretch of time under one set of terms. Times are the ledger's, in microseconds since 1970. */
export interface HookInstall extends HookTerms {
  readonly index: number;
  readonly fromMicros: number;
  /** When it was removed or replaced. */
  untilMicros?: number;
  /** Every logged change in its health, oldest first. */
  readonly health: (HealthChange & { readonly atMicros: number })[];
}

type InstallRecord = ({ change: "installed" } & HookTerms) | { change: "removed"; id: string };

/** Every install there has been, by its lease's id, oldest first. */
export type HookInstalls = Map<string, HookInstall>;

export const hookInstallFold: RecordFold<HookInstalls> = {
  types: ["hook_install", "hook_health"],
  initial: () => new Map(),
  evolve(installs, entry) {
    const atMicros = entry.recordedAtMicros;
    // Only the functions below write these types of record.
    const health = recordIn(entry, "hook_health") as (HealthChange & { leaseId: string }) | undefined;
    if (health) {
      installs.get(health.leaseId)?.health.push({ ...health, atMicros });
      return installs;
    }
    const record = sealedIn(entry, "hook_install") as InstallRecord;
    const replaced = currentInstall(installs, record.id);
    if (replaced) replaced.untilMicros = atMicros;
    if (record.change === "removed") return installs;
    const { change: _, ...terms } = record;
    return installs.set(terms.leaseId, { ...terms, index: entry.index, fromMicros: atMicros, health: [] });
  },
};

export function currentInstall(installs: HookInstalls, id: string): HookInstall | undefined {
  return [...installs.values()].find((install) => install.id === id && install.untilMicros === undefined);
}

/** The hooks that an agent had at a moment. */
export function installsAt(installs: HookInstalls, agent: string, atMicros: number): HookInstall[] {
  return [...installs.values()].filter(
    ({ agent: owner, fromMicros, untilMicros = Number.POSITIVE_INFINITY }) =>
      owner === agent && fromMicros <= atMicros && atMicros < untilMicros,
  );
}

export function installedEvent(terms: HookTerms, auditor: Signer): Event {
  return sealedEvent("hook_install", { change: "installed", ...terms }, auditor);
}

export function removedEvent(id: string, auditor: Signer): Event {
  return sealedEvent("hook_install", { change: "removed", id }, auditor);
}

export function healthEvent({ id, leaseId }: HookTerms, change: HealthChange): Event {
  return recordEvent("hook_health", { id, leaseId, ...change });
}
