// Changes to the user's own files. They are planned first, so that --dry-run can show exactly what would be written.
import fs from "node:fs";
import { dirname, join } from "node:path";
import { readIfPresent, replaceFileSync } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { plainDigest } from "../../ledger/digests.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { handlerMark } from "./handler.js";
import { undo } from "./layouts/json-edits.js";
import type { Site } from "./site.js";

/** `undefined` stands for a file that is absent. */
export interface Change {
  readonly path: string;
  readonly before: string | undefined;
  readonly after: string | undefined;
  /** Latin-1 carries any bytes through unchanged. */
  readonly encoding: "utf8" | "latin1";
}

export function settingsChange({ settings }: Site, after: string | undefined): Change[] {
  return after === settings.text ? [] : [{ path: settings.path, before: settings.text, after, encoding: "utf8" }];
}

export function ignoreFileOf({ root }: Site): { path: string; text: string | undefined } {
  const path = join(root, ".gitignore");
  return { path, text: readIfPresent(path)?.toString("latin1") };
}

export function ignoreChange(site: Site, after: string | undefined): Change[] {
  const { path, text } = ignoreFileOf(site);
  return site.scope !== "project" || after === text ? [] : [{ path, before: text, after, encoding: "latin1" }];
}

/**
 * The settings without this home's handlers. If nobody has edited them since install, this is the original file, byte
 * for byte.
 */
export function settingsWithout(
  home: Home,
  { settings: { text }, metadata, provider: { layout } }: Site,
): string | undefined {
  if (text === undefined) return undefined;
  const restore = metadata?.restore;
  const bare =
    restore?.digest === plainDigest(text) ? undo(text, restore.insertions) : layout.remove(text, handlerMark(home));
  if (restore?.lostBom) return bare.replace(/^\uFEFF?/, "\uFEFF");
  return restore?.hadSettings === false && layout.isBare(bare) ? undefined : bare;
}

/** A file keeps its permissions, and one that is a link stays a link. */
export function applyChange({ path, after, encoding }: Change): void {
  try {
    const existing = fs.statSync(path, { throwIfNoEntry: false });
    if (after === undefined) {
      fs.rmSync(path, { force: true });
      return;
    }
    fs.mkdirSync(dirname(path), { recursive: true });
    replaceFileSync(existing ? fs.realpathSync(path) : path, Buffer.from(after, encoding), existing?.mode ?? 0o666);
    if (existing) fs.chmodSync(path, existing.mode);
  } catch (cause) {
    throw new LedgerError("file_unwritable", `cannot write ${path} (${messageOf(cause)}). Check its permissions.`, {
      cause,
    });
  }
}
