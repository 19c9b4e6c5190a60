// An environment's files as a real folder, for an agent that is a program.
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join, posix, relative } from "node:path";
import { LedgerError } from "../../proto/errors.js";
import { maxReplyBytes } from "./network.js";

export type Files = ReadonlyMap<string, Buffer | { readonly bytes: number }>;

export interface FileChange {
  readonly name: "write" | "delete";
  readonly input: { readonly path: string; readonly content?: unknown };
}

/** Writes files under a folder. An absolute path is taken from the folder, and none may lead out of it. */
export function writeFiles(folder: string, files: Readonly<Record<string, string>>): void {
  for (const [path, text] of Object.entries(files)) {
    if (/^\.\.(\/|$)/.test(posix.normalize(path)))
      throw new LedgerError("usage", `the file ${path} is outside the agent's folder. Remove the "..".`);
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

/** The regular files under a folder. Links are not followed, and past `maxReplyBytes` in all only sizes are kept. */
export function readFiles(folder: string): Files {
  const files = new Map<string, Buffer | { bytes: number }>();
  let room = maxReplyBytes;
  const folders = [folder];
  for (const parent of folders) {
    for (const entry of readdirSync(parent, { withFileTypes: true })) {
      const path = join(parent, entry.name);
      if (entry.isDirectory()) folders.push(path);
      if (!entry.isFile()) continue;
      const bytes = statSync(path).size;
      files.set(relative(folder, path), bytes <= room ? readFileSync(path) : { bytes });
      if (bytes <= room) room -= bytes;
    }
  }
  return files;
}

export function changesBetween(before: Files, after: Files): FileChange[] {
  const changes: FileChange[] = [];
  for (const [path, now] of after) {
    const was = before.get(path);
    const isSame = now instanceof Buffer && was instanceof Buffer ? now.equals(was) : was && size(was) === size(now);
    if (!isSame) changes.push({ name: "write", input: { path, content: now instanceof Buffer ? String(now) : now } });
  }
  for (const path of before.keys()) if (!after.has(path)) changes.push({ name: "delete", input: { path } });
  return changes;
}

function size(file: Buffer | { readonly bytes: number }): number {
  return "bytes" in file ? file.bytes : file.length;
}
