// What a sandbox allows, in the policy's own patterns. So one policy and one client give one digest on every machine.
import { plainDigest } from "../../../ledger/digests.js";
import { canonicalJson } from "../../../proto/canonical-json.js";
import type { SandboxPolicy } from "./run-state.js";

export interface Profile {
  /** It rises whenever the same lists would come to allow something else. */
  readonly version: 1;
  /** The coding agent whose login and state are mounted. */
  readonly client: string | null;
  readonly hosts: readonly string[];
  readonly read: readonly string[];
  readonly write: readonly string[];
  readonly secret: readonly string[];
  readonly protected: readonly string[];
}

/** The gate lets git itself past this pattern. A mount cannot tell git from another program. */
const gitRecords = "./.git/*";

export function profileOf({ allow, paths }: SandboxPolicy, client: string | undefined): Profile {
  const { hosts, read, write } = allow;
  const guarded = paths.protected.filter((pattern) => pattern !== gitRecords);
  return { version: 1, client: client ?? null, hosts, read, write, secret: paths.secret, protected: guarded };
}

export function profileDigest(profile: Profile): string {
  return plainDigest(canonicalJson(profile));
}
