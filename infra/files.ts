// Files that survive a crash. A file is durable only once its data and its folder are both fsynced.
import fs from "node:fs";
import { dirname } from "node:path";
import { hasCode } from "../proto/errors.js";

type Data = string | Uint8Array;

export function readIfPresent(path: string): Buffer | undefined {
  try {
    return fs.readFileSync(path);
  } catch (error) {
    if (hasCode(error, "ENOENT", "ENOTDIR")) return undefined;
    throw error;
  }
}

/** A folder's names in order, or none if it is absent. */
export function listIfPresent(folder: string): string[] {
  try {
    return fs.readdirSync(folder).sort();
  } catch (error) {
    if (hasCode(error, "ENOENT")) return [];
    throw error;
  }
}

/** Replaces a file whole or not at all. The caller then syncs its folder, once for many files. */
export async function replaceFile(path: string, data: Data): Promise<void> {
  const draft = `${path}.tmp`;
  // Only the fsync waits for the disk. The other calls cost less than a trip to the thread pool would.
  const descriptor = fs.openSync(draft, "w", 0o600);
  try {
    fs.writeFileSync(descriptor, data);
    await syncData(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
  fs.renameSync(draft, path);
}

export function syncData(descriptor: number): Promise<void> {
  return new Promise((resolve, reject) => fs.fdatasync(descriptor, (error) => (error ? reject(error) : resolve())));
}

/** Fsyncs a folder or a file. */
export async function syncPath(path: string): Promise<void> {
  const handle = await fs.promises.open(path, "r");
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Replaces a file whole and durably. Several processes may do so at once. */
export function replaceFileSync(path: string, data: Data, mode = 0o600): void {
  fs.renameSync(writeDraft(path, data, mode), path);
  syncFolderSync(dirname(path));
}

/** Creates a file whole and durably, unless it exists. Returns whether this call created it. */
export function createOnce(path: string, data: Data): boolean {
  const draft = writeDraft(path, data, 0o600);
  try {
    fs.linkSync(draft, path);
  } catch (error) {
    if (hasCode(error, "EEXIST")) return false;
    throw error;
  } finally {
    fs.unlinkSync(draft);
  }
  syncFolderSync(dirname(path));
  return true;
}

export function syncFolderSync(folder: string): void {
  const descriptor = fs.openSync(folder, "r");
  try {
    fs.fsyncSync(descriptor);
  } finally {
    fs.closeSync(descriptor);
  }
}

function writeDraft(path: string, data: Data, mode: number): string {
  const draft = `${path}.${process.pid}.tmp`;
  try {
    fs.writeFileSync(draft, data, { mode, flush: true });
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  }
  return draft;
}
