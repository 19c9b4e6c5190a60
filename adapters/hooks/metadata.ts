// install.json: what the fallback needs with the ledger down, and what `remove` needs to restore the files.
import { readIfPresent } from "../../infra/files.js";
import { newerFormat } from "../../infra/home.js";
import { plainDigest } from "../../ledger/digests.js";
import type { HookTerms } from "../../ledger/state/installs.js";
import { canonicalJson } from "../../proto/canonical-json.js";
import { isObject } from "../../proto/fields.js";
import type { Insertion } from "./layouts/json-edits.js";

export interface Metadata {
  readonly terms: HookTerms;
  readonly origin: string;
  /** The agent's digest key, in base64. */
  readonly digestKey: string;
  /** The digest keys of the agents under which other clients' calls through this hook are recorded, by agent. */
  readonly guestKeys?: Readonly<Record<string, string>> | undefined;
  /** Which settings file it is in, without its path: digests of that, and of its project folder's inode. */
  readonly place: { readonly path: string; readonly inode: string };
  /** Its folder and its settings file, as `hidePlace` gives them. */
  readonly where?: string | undefined;
  /** How to start the ledger: the command's file, and the variables that it was installed under. */
  readonly start: { readonly program: string; readonly env: Readonly<Record<string, string>> };
  readonly restore: {
    /** While the settings file still has this digest, undoing the insertions restores the original file. */
    readonly digest: string;
    readonly insertions: readonly Insertion[];
    readonly hadSettings: boolean;
    readonly lostBom: boolean;
    readonly hadSettingsFolder: boolean;
    /** Whether the folder above that one was there too. */
    readonly hadOuterFolder?: boolean | undefined;
    readonly hadEmptyIgnoreFile: boolean;
  };
}

export function metadataText(metadata: Metadata): string {
  return `${canonicalJson({ version: 1, ...metadata, check: plainDigest(canonicalJson(metadata)) })}\n`;
}

/** Nothing if the file is missing, malformed or changed. */
export function readMetadata(path: string): Metadata | undefined {
  let file: unknown;
  try {
    file = JSON.parse(readIfPresent(path)?.toString() ?? "");
  } catch {
    return undefined;
  }
  if (!isObject(file)) return undefined;
  const { version, check, ...metadata } = file;
  if (Number(version) > 1) throw newerFormat(path, version);
  // The checksum shows that `metadataText` wrote it.
  return check === plainDigest(canonicalJson(metadata)) ? (metadata as unknown as Metadata) : undefined;
}

export function leaseFileText(token: string): string {
  return `authorization: Bearer ${token}\n`;
}

export function readToken(path: string): string | undefined {
  return /^authorization: Bearer (\S+)\n$/.exec(readIfPresent(path)?.toString() ?? "")?.[1];
}
