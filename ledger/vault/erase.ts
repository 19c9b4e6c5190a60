import fs from "node:fs";
import { dirname } from "node:path";
import { syncFolderSync } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { hasCode } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { personPattern } from "../../proto/ids.js";
import { tagBytes } from "./cipher.js";
import { type Erasure, erasureEvents, type Selector } from "./erasures.js";
import {
  allFolders,
  folderOf,
  machineMark,
  type Pack,
  type Part,
  packsIn,
  scanPack,
  sessionFolder,
  withPack,
} from "./pack.js";

export type Outcome = Pick<Erasure, "parts" | "touched"> & { readonly actions: number };

/** What to erase, with what the log adds to it. */
export type Wanted = Selector & {
  /** Content that an action's events refer to. Some may have been stored before the action had its id. */
  readonly digests?: ReadonlySet<string>;
  /** A person's machines. Every pack from one of them is erased entirely. */
  readonly machines?: readonly string[];
  /** The only folders that need searching. */
  readonly folders?: readonly string[];
};

interface Doomed {
  readonly pack: Pack;
  readonly parts: readonly Part[];
}

/** Reports what `erase` would destroy, and changes nothing. */
export function previewErasure(home: Home, selector: Wanted): Outcome {
  return outcomeOf(findDoomed(home, selector, "request"), selector);
}

/** Logs an erasure, and then overwrites the selected content. It works while the vault is locked. */
export async function erase(
  home: Home,
  selector: Wanted,
  cause: Erasure["cause"],
  log: (event: Event) => Promise<unknown>,
): Promise<Outcome> {
  // A pack is read again once closed, since its writer may have added to it.
  const doomed = findDoomed(home, selector, cause).flatMap(({ pack }) => {
    unlessRaced(() => fs.renameSync(`${pack.stem}.open`, `${pack.stem}.pack`));
    return doomedIn(pack.stem, selector, cause);
  });
  const outcome = outcomeOf(doomed, selector);
  if (doomed.length === 0) return outcome;
  const { parts, touched } = outcome;
  const { digests: _digests, folders: _folders, machines: _machines, ...logged } = selector;
  for (const event of erasureEvents({ selector: logged, cause, touched, parts, at: Date.now() })) await log(event);
  for (const one of doomed) destroy(one);
  return outcome;
}

function findDoomed(home: Home, selector: Wanted, cause: Erasure["cause"]): Doomed[] {
  return ("sessionId" in selector ? [sessionFolder(home, selector.sessionId)] : (selector.folders ?? allFolders(home)))
    .flatMap(packsIn)
    .filter(({ startedAt }) => !("before" in selector) || startedAt < selector.before)
    .filter(({ stem }) => !("person" in selector) || isPersons(home, stem, selector))
    .flatMap(({ stem }) => doomedIn(stem, selector, cause));
}

function isPersons(home: Home, stem: string, { person, machines = [] }: Wanted & { person: string }): boolean {
  return (
    dirname(stem) === folderOf(home, { actionId: person }) || machines.some((id) => stem.endsWith(machineMark(id)))
  );
}

/**
 * Parts that share chunks can only be erased together. A request erases them all, and retention waits until all have
 * expired.
 */
function doomedIn(stem: string, selector: Wanted, cause: Erasure["cause"]): Doomed[] {
  const pack = scanPack(stem);
  if (!pack) return [];
  const live = pack.parts.filter(({ erased }) => !erased);
  const familyOf = families(pack.parts);
  const familiesWhere = (selected: boolean): Set<number> =>
    new Set(live.filter((part) => selects(selector, part) === selected).map(familyOf));
  const [wanted, spared] = [familiesWhere(true), cause === "retention" ? familiesWhere(false) : undefined];
  const parts = live.filter((part) => wanted.has(familyOf(part)) && !spared?.has(familyOf(part)));
  const isDebris = live.length === 0 && !("actionId" in selector);
  return parts.length > 0 || isDebris ? [{ pack, parts }] : [];
}

function selects(selector: Wanted, part: Part): boolean {
  // Retention never erases a person's name. That takes a request.
  if ("before" in selector)
    return part.storedAt < selector.before && (selector.only ? part.details === 1 : !personPattern.test(part.actionId));
  if ("person" in selector) return true;
  return "sessionId" in selector || part.actionId === selector.actionId || selector.digests?.has(part.digest) === true;
}

/** Groups the parts that share chunks, by union-find. The result gives each part's group. */
function families(parts: readonly Part[]): (part: Part) => number {
  const parents = new Map<number, number>();
  const rootOf = (number: number): number => {
    let root = number;
    for (let parent = parents.get(root); parent !== undefined; parent = parents.get(root)) root = parent;
    return root;
  };
  for (const { number, relatedParts = [] } of parts) {
    for (const other of relatedParts) {
      const roots = [rootOf(number), rootOf(other)];
      if (roots[0] !== roots[1]) parents.set(Math.max(...roots), Math.min(...roots));
    }
  }
  return ({ number }) => rootOf(number);
}

function outcomeOf(doomed: readonly Doomed[], selector: Wanted): Outcome {
  const parts = doomed.flatMap((one) => one.parts);
  // A prompt belongs to no action.
  const actionsWhere = (selected: boolean): Set<string> =>
    new Set(
      parts.filter((part) => part.actionId && selects(selector, part) === selected).map(({ actionId }) => actionId),
    );
  return { parts: parts.length, actions: actionsWhere(true).size, touched: [...actionsWhere(false)] };
}

function destroy({ pack, parts }: Doomed): void {
  const zeros = Buffer.alloc(1024 * 1024);
  withPack(pack.stem, "r+", (descriptor) => {
    const wipe = (from: number, end: number): void => {
      for (let at = from; at < end; ) at += fs.writeSync(descriptor, zeros, 0, Math.min(zeros.length, end - at), at);
    };
    for (const { bodyStart, end } of parts) wipe(bodyStart + tagBytes, end);
    // A torn or damaged tail could hold anybody's content, so it is always wiped.
    wipe(pack.end, pack.size);
    fs.fdatasyncSync(descriptor);
    // A zero tag marks a part as erased, so the tags go last: an erasure that is cut short can be run again.
    for (const { bodyStart } of parts) wipe(bodyStart, bodyStart + tagBytes);
    fs.fdatasyncSync(descriptor);
  });
  const isEmpty = parts.length === pack.parts.filter(({ erased }) => !erased).length;
  if (isEmpty) fs.rmSync(`${pack.stem}.pack`, { force: true });
  unlessRaced(() => syncFolderSync(dirname(pack.stem)));
  if (isEmpty) unlessRaced(() => fs.rmdirSync(dirname(pack.stem)));
}

/**
 * Ignores the errors of two harmless races: another erasure removed the file, or a writer added a pack to the folder.
 */
function unlessRaced(act: () => void): void {
  try {
    act();
  } catch (error) {
    if (!hasCode(error, "ENOENT", "ENOTEMPTY")) throw error;
  }
}
