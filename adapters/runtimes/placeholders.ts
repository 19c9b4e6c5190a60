// Creates empty placeholders for absent files, because a path must exist before a sandbox can share or protect it.
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, extname } from "node:path";
import { hasCode } from "../../proto/errors.js";

const emptyTexts = new Map([
  [".json", "{}\n"],
  [".toml", ""],
]);

/** In a client's own place: an empty file of settings, or an empty folder. */
export function makeIfAbsent(path: string): void {
  const text = emptyTexts.get(extname(path));
  unlessRefused(() => {
    mkdirSync(text === undefined ? path : dirname(path), { recursive: true, mode: 0o700 });
    if (text !== undefined) writeFileSync(path, text, { flag: "wx", mode: 0o600 });
  });
}

/** In a project only folders are made, since git takes no notice of an empty one. */
export function makeFolderFor(path: string): void {
  unlessRefused(() => mkdirSync(extname(path) ? dirname(path) : path, { recursive: true }));
}

/** Ignores a failure to create the path. If this user cannot create it, neither can the agent. */
function unlessRefused(make: () => unknown): void {
  try {
    make();
  } catch (error) {
    if (!hasCode(error, "EEXIST", "EACCES", "EROFS", "ENOENT", "ENOTDIR")) throw error;
  }
}
