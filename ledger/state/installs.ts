// Which agent had which provider's hook, in which mode, from when to when. The log holds no path.
import * as z from "zod/mini";
import type { Entry } from "../../proto/entry.js";
import type { Event } from "../../proto/event.js";
import type { Signer } from "../proofs/note.js";
import { parsedIn, type RecordFold, recordEvent } from "./record.js";
import { sealedEvent, sealedIn } from "./sealed.js";

export const hookProviderIds = ["claude-code", "gemini-cli", "codex", "copilot", "opencode", "qwen", "cursor"] as const;
export type HookProviderId = (typeof hookProviderIds)[number];
export const hookModes = ["observe", "warn", "control"] as const;
export type HookMode = (typeof hookModes)[number];
export const hookContents = ["none", "details", "redacted"] as const;
const hookScopes = ["project", "user", "managed"] as const;
const hookStates = ["not_installed", "awaiting_first_event", "observed", "fail_closed"] as const;
export type HookState = (typeof hookStates)[number];

/** What `hooks install` signs. */
export interface HookTerms {
  /** It stays the same when the hook is installed again in the same place. */
  readonly id: string;
  /** Also the `adapter` of its events. */
  readonly provider: HookProviderId;
  readonly agent: string;
  readonly mode: HookMode;
  readonly scope: (typeof hookScopes)[number];
  readonly project?: string | undefined;
  readonly content: (typeof hookContents)[number];
  /** Every change of terms gets a new lease, so an entry's lease id shows which terms it was logged under. */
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

/** A period during which a hook had one set of terms. Times are the ledger's, in microseconds since 1970. */
export interface HookInstall extends HookTerms {
  readonly index: number;
  readonly fromMicros: number;
  /** The joined machine that it is on. */
  readonly machine?: string | undefined;
  /** When it was removed or replaced. */
  untilMicros?: number;
  /** Every logged change in its health, oldest first. */
  readonly health: (HealthChange & { readonly atMicros: number })[];
}

export const installRecord = z.discriminatedUnion("change", [
  z.object({
    change: z.literal("installed"),
    id: z.string(),
    provider: z.enum(hookProviderIds),
    agent: z.string(),
    mode: z.enum(hookModes),
    scope: z.enum(hookScopes),
    project: z.optional(z.string()),
    content: z.enum(hookContents),
    leaseId: z.string(),
    events: z.array(z.string()),
    digests: z.object({ handlers: z.string(), script: z.string(), fallback: z.string() }),
  }),
  z.object({ change: z.literal("removed"), id: z.string() }),
]);

export const healthRecord = z.object({
  id: z.string(),
  leaseId: z.string(),
  state: z.enum(hookStates),
  reasons: z.array(z.string()),
  eventIndex: z.optional(z.number()),
});

/** Every install there has been, by its lease's id, oldest first. */
export type HookInstalls = Map<string, HookInstall>;

export const hookInstallFold: RecordFold<HookInstalls> = {
  types: ["hook_install", "hook_health"],
  initial: () => new Map(),
  evolve(installs, entry) {
    const atMicros = entry.recordedAtMicros;
    const health = parsedIn(entry, "hook_health", healthRecord);
    if (health) {
      installs.get(health.leaseId)?.health.push({ ...health, atMicros });
      return installs;
    }
    const record = sealedIn(entry, "hook_install", installRecord);
    if (!record) return installs;
    const { machine } = entry;
    const replaced = currentInstall(installs, record.id, machine);
    if (replaced) replaced.untilMicros = atMicros;
    if (record.change === "removed") return installs;
    const { change: _, ...terms } = record;
    return installs.set(terms.leaseId, { ...terms, machine, index: entry.index, fromMicros: atMicros, health: [] });
  },
};

/** An install's id follows from its paths, so two machines can have the same one. */
export function currentInstall(installs: HookInstalls, id: string, machine?: string): HookInstall | undefined {
  for (const install of installs.values())
    if (install.id === id && install.machine === machine && install.untilMicros === undefined) return install;
  return undefined;
}

/** The hooks that an agent had at a moment, on a joined machine or else in the ledger's own home. */
export function installsAt(installs: HookInstalls, agent: string, atMicros: number, machine?: string): HookInstall[] {
  return [...installs.values()].filter(
    ({ agent: owner, machine: place, fromMicros, untilMicros = Number.POSITIVE_INFINITY }) =>
      owner === agent && place === machine && fromMicros <= atMicros && atMicros < untilMicros,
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

/** The place whose hook a `hook_install` record installs or removes. */
export function installIdIn(entry: Entry): string | undefined {
  return sealedIn(entry, "hook_install", z.object({ id: z.string() }))?.id;
}
