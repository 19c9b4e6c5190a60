// What a sandbox allows, in the policy's own patterns. So one policy and one client give one digest on every machine.
import { plainDigest } from "../../../ledger/digests.js";
import { canonicalJson } from "../../../proto/canonical-json.js";
import type { SandboxPolicy } from "./run-state.js";

export interface Profile {
  /** Raise this whenever a change to the code makes the same lists allow something different. */
  readonly version: 1;
  /** The coding agent whose login and state are mounted. */
  readonly client: string | null;
  readonly hosts: readonly string[];
  readonly read: readonly string[];
  readonly write: readonly string[];
  readonly secret: readonly string[];
  readonly protected: readonly string[];
}

/**
 * The gate exempts git from this pattern. A mount cannot tell git from other programs, so the profile leaves it out.
 */
const gitRecords = "./.git/*";

export function profileOf({ allow, paths }: SandboxPolicy, client: string | undefined): Profile {
  const { hosts, read, write } = allow;
  const guarded = paths.protected.filter((pattern) => pattern !== gitRecords);
  return { version: 1, client: client ?? null, hosts, read, write, secret: paths.secret, protected: guarded };
}

export function profileDigest(profile: Profile): string {
  return plainDigest(canonicalJson(profile));
}
