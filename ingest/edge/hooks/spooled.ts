// What a handler leaves in the spool when the ledger cannot take a payload.
import { hmac } from "../../../ledger/keys/hmac.js";
import { seal, unseal } from "../../../ledger/vault/cipher.js";
import type { Spool, SpoolItem } from "../delivery/spool.js";
import type { StoredAhead } from "./content.js";
import type { FaultDenial } from "./denial.js";
import type { Transcript } from "./provider.js";
import type { Sighting } from "./sighting.js";

export const hookSpoolType = "hook_sighting";

/** When even the fallback cannot run, the installed command leaves an empty file in the spool, with such a name. */
export const denialMarker = /^(hk_[0-9a-f]{16})\.(\d+)\.denied$/;

export interface SpooledSighting {
  /** The lease that the hook was installed with, which names its terms. */
  readonly leaseId: string;
  readonly sighting: Sighting;
  readonly stored?: StoredAhead | undefined;
  /** What `sealTranscript` gave. */
  readonly transcript?: string | undefined;
  readonly denial?: FaultDenial | undefined;
}

export function spoolSighting(spool: Spool, agent: string, spooled: SpooledSighting): void {
  spool.add(hookSpoolType, agent, spooled.sighting.steps.length, Buffer.from(JSON.stringify(spooled)));
}

/** A transcript's path names the project, and the vault's key may be out of the edge's reach. So it gets one of its own. */
export function sealTranscript(digestKey: Uint8Array, { source }: Sighting, { session, path }: Transcript): string {
  return seal(keyFor(digestKey, source), 0, Buffer.from(`${session}\0${path}`), Buffer.alloc(0)).toString("base64");
}

/** Nothing if the hook was installed again under another key meanwhile. */
export function transcriptIn(digestKey: Uint8Array, { sighting, transcript }: SpooledSighting): Transcript | undefined {
  if (!transcript) return undefined;
  try {
    const text = unseal(keyFor(digestKey, sighting.source), 0, Buffer.from(transcript, "base64"), Buffer.alloc(0));
    const [session = "", path = ""] = text.toString().split("\0");
    return { session, path };
  } catch {
    return undefined;
  }
}

/** The same payload always has the same transcript, so no key seals two texts. */
function keyFor(digestKey: Uint8Array, source: string): Buffer {
  return Buffer.from(hmac(digestKey, "transcript v1\0", source, "binary"), "latin1");
}

/** The spool has checked the item's version and its checksum. */
export function sightingIn({ body }: SpoolItem): SpooledSighting {
  return JSON.parse(body.toString());
}
