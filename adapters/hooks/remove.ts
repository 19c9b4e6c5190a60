import fs from "node:fs";
import { dirname } from "node:path";
import { listIfPresent, replaceFileSync } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { hookFiles } from "../../ingest/edge/hooks/files.js";
import { quoted } from "../../ingest/edge/shell/quoting.js";
import { LedgerError } from "../../proto/errors.js";
import { applyChange, type Change, ignoreChange, ignoreFileOf, settingsChange, settingsWithout } from "./changes.js";
import { mayWrite } from "./drop-in.js";
import { removeIgnoreBlock } from "./ignore-block.js";
import { retiredScript } from "./script.js";
import type { Site } from "./site.js";

export function planRemoval(home: Home, site: Site): Change[] {
  if (!site.id) return [];
  if (!site.settings.isEditable)
    throw new LedgerError(
      "settings_invalid",
      `${site.settings.flaw}. It is untouched: mend it, then remove the hook again.`,
    );
  if (site.scope === "managed" && site.handlers.length > 0 && !mayWrite(site.settings.path))
    throw new LedgerError(
      "file_unwritable",
      `only an administrator can take this hook out. Run "sudo rm ${quoted(site.settings.path)}", then this command again.`,
    );
  const { text = "" } = ignoreFileOf(site);
  const rest = removeIgnoreBlock(text, site.provider);
  const ignoring =
    rest === text ? [] : ignoreChange(site, rest || (site.metadata?.restore.hadEmptyIgnoreFile ? "" : undefined));
  return [...settingsChange(site, settingsWithout(home, site)), ...ignoring];
}

/**
 * Removes a hook's files. In a copied project only the settings change, because the original still uses the home's
 * files.
 */
export function removeFiles(home: Home, site: Site, changes: readonly Change[]): void {
  for (const change of changes) applyChange(change);
  const folder = dirname(site.settings.path);
  const { hadSettingsFolder, hadOuterFolder } = (site.scope !== "managed" && site.metadata?.restore) || {};
  if (hadSettingsFolder === false) removeIfEmpty(folder);
  if (hadOuterFolder === false) removeIfEmpty(dirname(folder));
  if (site.id && !site.isCopy) fs.rmSync(hookFiles(home, site.id).folder, { recursive: true, force: true });
}

function removeIfEmpty(folder: string): void {
  if (fs.existsSync(folder) && listIfPresent(folder).length === 0) fs.rmdirSync(folder);
}

/**
 * Switches off a hook whose settings file cannot be found. The client will still run its script, which must then do
 * nothing.
 */
export function retireFiles(home: Home, id: string): void {
  const { script, fallback, lease } = hookFiles(home, id);
  replaceFileSync(script, retiredScript());
  for (const path of [fallback, lease]) fs.rmSync(path, { force: true });
}
