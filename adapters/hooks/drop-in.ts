// A drop-in is a settings file in an administrator's folder. If we may not write there, it is staged in the home for
// the user to install with sudo.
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

/** Writes with a umask that lets every user read, because the client refuses to start if it cannot read a drop-in. */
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
