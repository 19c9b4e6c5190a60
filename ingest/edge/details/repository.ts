// Reads a working tree's own files, since running git would take longer than the whole hook.
import fs from "node:fs";
import { join, resolve } from "node:path";
import type { Commit, Details } from "../../../ledger/details/format.js";
import { folderWith } from "../hooks/tool-call.js";

export type Place = Pick<Details, "cwd" | "repository" | "branch">;

export function placeOf(cwd: string | undefined): Place {
  const repository = cwd?.startsWith("/") ? folderWith(".git", cwd) : undefined;
  const head = repository && endOf(join(gitFolderOf(repository), "HEAD"));
  return { cwd, repository, branch: /^ref: refs\/heads\/(.+)/.exec(head ?? "")?.[1] };
}

/** The commits that a working tree's reflog has from a moment on, oldest first. */
export function commitsSince(repository: string, sinceMillis: number): Commit[] {
  const lines = endOf(join(gitFolderOf(repository), "logs/HEAD"));
  const made = /^[0-9a-f]+ ([0-9a-f]+) [^\t\n]* (\d+) [+-]\d+\t(?:commit[^:\n]*|cherry-pick|revert): (.*)$/gm;
  return [...lines.matchAll(made)].flatMap(([, id = "", seconds, subject]) =>
    Number(seconds) >= Math.floor(sinceMillis / 1000) ? { id, subject } : [],
  );
}

/** In a linked worktree or a submodule, .git is a file that names the folder. */
export function gitFolderOf(repository: string): string {
  const own = join(repository, ".git");
  return resolve(repository, /^gitdir: (.+)/.exec(endOf(own))?.[1] ?? own);
}

/** A file's last bytes. The agent controls these files, so anything but a plain, readable one gives no text. */
export function endOf(path: string, readBytes = 16_384): string {
  let descriptor: number | undefined;
  try {
    descriptor = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    const stats = fs.fstatSync(descriptor);
    const bytes = Buffer.allocUnsafe(stats.isFile() ? Math.min(stats.size, readBytes) : 0);
    return bytes.toString(
      "utf8",
      0,
      bytes.length && fs.readSync(descriptor, bytes, 0, bytes.length, stats.size - bytes.length),
    );
  } catch {
    return "";
  } finally {
    if (descriptor !== undefined) fs.closeSync(descriptor);
  }
}
