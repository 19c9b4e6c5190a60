import { join } from "node:path";
import { readIfPresent } from "../../infra/files.js";
import { toBase64 } from "../../proto/base64.js";
import { native } from "../keys/native.js";
import type { Log } from "../log/log.js";
import type { Verifier } from "../proofs/note.js";
import { openText } from "../proofs/signed-text.js";
import type { SegmentInfo } from "./segment.js";

/** The auditor's signed statement that these segments index the log with this root and size. */
export interface Manifest {
  readonly size: number;
  readonly root: string;
  readonly seed: number;
  readonly segments: readonly SegmentInfo[];
}

export const manifestType = "index";

export function manifestPath(folder: string): string {
  return join(folder, "manifest");
}

export function readManifest(folder: string): string | undefined {
  return readIfPresent(manifestPath(folder))?.toString();
}

/** The manifest, if it is signed and belongs to this log. Without one, the log is scanned. */
export function openManifest(signed: string | undefined, auditor: Verifier, log: Log): Manifest | undefined {
  let manifest: Manifest;
  try {
    // Only the index writer signs a text of this type, so its signature vouches for its shape.
    manifest = openText(native, manifestType, signed ?? "", auditor) as Manifest;
  } catch {
    return undefined;
  }
  return manifest.size <= log.size && manifest.root === toBase64(log.rootAt(manifest.size)) ? manifest : undefined;
}
