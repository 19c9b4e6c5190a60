// keys/witnesses.json holds what each witness last answered. The writer keeps it; `status` and commands read it.
// Losing it loses nothing, since the witnesses are in the log and can be asked again.
import { join } from "node:path";
import { readIfPresent, replaceFile } from "../../infra/files.js";
import { type Home, newerFormat } from "../../infra/home.js";
import { isObject } from "../../proto/fields.js";

export interface WitnessState {
  readonly name: string;
  readonly key: string;
  readonly url: string;
  /** The size of the last checkpoint that it cosigned, and when. */
  readonly size: number;
  readonly cosignedAt: string | null;
  /** That checkpoint, with the cosignature. */
  readonly checkpoint: string | null;
  /** The newest of the log's keys that it has been seen to accept. */
  readonly logKey: string | null;
  /** Why the last request failed, until one succeeds. `tampered` and `rollback` mean that the witness refused. */
  readonly error: { readonly code: string; readonly message: string; readonly since: string } | null;
}

const pathOf = (home: Home): string => join(home.keys, "witnesses.json");

export function readWitnessStates(home: Home): WitnessState[] {
  let file: unknown;
  try {
    file = JSON.parse(readIfPresent(pathOf(home))?.toString() ?? "null");
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
  }
  if (!isObject(file)) return [];
  if (Number(file.version) > 1) throw newerFormat(pathOf(home), file.version);
  return Array.isArray(file.witnesses) ? file.witnesses.filter(isState) : [];
}

/** Never run two at once. */
export function writeWitnessStates(home: Home, witnesses: readonly WitnessState[]): Promise<void> {
  return replaceFile(pathOf(home), `${JSON.stringify({ version: 1, witnesses }, null, 2)}\n`);
}

function isState(value: unknown): value is WitnessState {
  if (!isObject(value) || !Number.isSafeInteger(value.size) || Number(value.size) < 0) return false;
  const { name, key, url, cosignedAt, checkpoint, logKey } = value;
  return [name, key, url, cosignedAt ?? "", checkpoint ?? "", logKey ?? ""].every((text) => typeof text === "string");
}
