// An administrator's drop-in is written directly where that is allowed. Otherwise it waits in the home for "sudo".
import fs from "node:fs";
import { basename, dirname, join } from "node:path";
import { replaceFileSync } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { hookFiles } from "../../ingest/edge/hooks/files.js";
import { commandLineOf } from "../../ingest/edge/shell/quoting.js";

export function mayWrite(path: string): boolean {
  const folder = dirname(path);
  if (!fs.existsSync(folder)) return mayWrite(folder);
  try {
    fs.accessSync(folder, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/** The client stops for a user who cannot read a drop-in, whatever the umask of whoever wrote it. */
export function withOpenUmask<T>(write: () => T): T {
  const before = process.umask(0o022);
  try {
    return write();
  } finally {
    process.umask(before);
  }
}

/** Saves the drop-in, and gives the commands that put it in place whole: one with broken JSON would stop the client. */
export function stageDropIn(home: Home, id: string, path: string, text: string): string[] {
  const staged = join(hookFiles(home, id).folder, "drop-in.json");
  const hidden = join(dirname(path), `.${basename(path)}`);
  replaceFileSync(staged, text);
  return [
    ["install", "-d", "-m", "755", dirname(dirname(path)), dirname(path)],
    ["install", "-m", "644", staged, hidden],
    ["mv", hidden, path],
  ].map((words) => `sudo ${commandLineOf(words)}`);
}
