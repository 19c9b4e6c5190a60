// What a handler leaves in the spool when the ledger cannot take a payload.
import { isObject } from "../../../proto/fields.js";
import { parsedJson } from "../../../proto/json.js";
import type { Spool, SpoolItem } from "../delivery/spool.js";
import type { StoredAhead } from "./content.js";
import type { FaultDenial } from "./denial.js";
import { hide, reveal } from "./hidden-path.js";
import type { HookRun } from "./hook-run.js";
import type { Transcript } from "./provider.js";

export const hookSpoolType = "hook_sighting";

/** When even the fallback cannot run, the installed command leaves an empty file in the spool, with such a name. */
export const denialMarker = /^(hk_[0-9a-f]{16})\.(\d+)\.denied$/;

export interface SpooledHookRun {
  /** The lease that the hook was installed with, which names its terms. */
  readonly leaseId: string;
  readonly hookRun: HookRun;
  readonly stored?: StoredAhead | undefined;
  /** What `sealTranscript` gave. */
  readonly transcript?: string | undefined;
  readonly denial?: FaultDenial | undefined;
}

/** The stored format calls a hook run a `sighting`. Installed hooks write it, so the name cannot change. */
type Stored = Omit<SpooledHookRun, "hookRun"> & { readonly sighting: HookRun };

export function spoolHookRun(spool: Spool, agent: string, { hookRun, ...rest }: SpooledHookRun): void {
  const stored: Stored = { ...rest, sighting: hookRun };
  spool.add(hookSpoolType, agent, hookRun.steps.length, Buffer.from(JSON.stringify(stored)));
}

export function sealTranscript(
  digestKey: Uint8Array,
  { source }: HookRun,
  { session, path, lines }: Transcript,
): string {
  return hide(digestKey, source, [session, path, ...(lines ? [JSON.stringify(lines)] : [])].join("\0"));
}

export function transcriptIn(
  digestKey: Uint8Array,
  { hookRun, transcript = "" }: SpooledHookRun,
): Transcript | undefined {
  const [session, path = "", json = ""] = reveal(digestKey, hookRun.source, transcript)?.split("\0") ?? [];
  const parsed = parsedJson(json);
  const lines = Array.isArray(parsed) ? parsed.filter(isObject) : undefined;
  return session && (path || lines) ? { session, path, lines } : undefined;
}

/** The spool has checked the item's version and its checksum. */
export function hookRunIn({ body }: SpoolItem): SpooledHookRun {
  const { sighting, ...rest }: Stored = JSON.parse(body.toString());
  return { ...rest, hookRun: sighting };
}
