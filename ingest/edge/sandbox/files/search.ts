// Finds what must be hidden inside a mounted folder: names that a policy's patterns could match, and sockets.
import { type Dirent, readdirSync } from "node:fs";
import { basename } from "node:path";
import { readIfPresent } from "../../../../infra/files.js";
import { nameOfText, textOfName } from "../../../../ledger/commits/git.js";
import { hasCode, LedgerError } from "../../../../proto/errors.js";

/** They hold published packages or git's records, and are too large to search at each start. */
const unsearched = new Set(["node_modules", "site-packages", ".git", ".cache"]);
const mostNames = 1_000_000;
const mostPieces = 200;

export interface Found {
  /** The paths whose last name fits the last name of a pattern, and every socket and named pipe. */
  readonly matches: string[];
  /** The folders that could not be listed. An agent can close a folder in one run, and open it in the next. */
  readonly unlisted: string[];
}

/** It follows no link. Names are walked as Latin-1, which keeps the bytes of those that are not UTF-8. */
export function search(folders: readonly string[], patterns: readonly string[], skipped: string): Found {
  const wanted = new RegExp(`^(?:${[...new Set(patterns.map(nameOfText).map(lastNameOf))].join("|")})$`, "is");
  const [matches, unlisted]: [string[], string[]] = [[], []];
  const left = nameOfText(skipped);
  let names = 0;
  for (const root of folders) {
    const waiting = unsearched.has(basename(root)) ? [] : [nameOfText(root)];
    for (let folder = waiting.pop(); folder !== undefined; folder = waiting.pop()) {
      const entries = entriesOf(folder);
      if (!entries) unlisted.push(folder);
      for (const entry of entries ?? []) {
        const { name } = entry;
        if (wanted.test(name) || entry.isSocket() || entry.isFIFO()) matches.push(`${folder}/${name}`);
        if (entry.isDirectory() && !unsearched.has(name) && `${folder}/${name}` !== left)
          waiting.push(`${folder}/${name}`);
        if (++names > mostNames) throw tooLarge(root);
      }
    }
  }
  return { matches: matches.map(textOfName), unlisted: unlisted.map(textOfName) };
}

/** What a folder holds, unless that cannot be told or is too much to mount piece by piece. */
export function pathsIn(folder: string): string[] | undefined {
  const entries = entriesOf(nameOfText(folder));
  return entries && entries.length <= mostPieces
    ? entries.map(({ name }) => `${folder}/${textOfName(name)}`)
    : undefined;
}

/** The paths on which any program of this machine has a Unix socket now. */
export function boundSockets(): string[] {
  const table = readIfPresent("/proc/net/unix")?.toString() ?? "";
  return [...new Set([...table.matchAll(/^(?:\S+ +){7}(\/.*)$/gm)].map(([, path = ""]) => path))];
}

/**
 * A fast regular expression for a pattern's last name. It may match too much, since the policy's matcher decides
 * afterwards.
 */
function lastNameOf(pattern: string): string {
  const names = pattern.replace(/^!/, "").split("/");
  return (names.findLast((name) => name !== "" && name !== "**") ?? "*")
    .replace(/\[.*\]/s, "*")
    .replace(/[^\w*?]/g, "\\$&")
    .replace(/[*?]+/g, ".*");
}

function entriesOf(folder: string): Dirent[] | undefined {
  try {
    return readdirSync(Buffer.from(folder, "latin1"), { withFileTypes: true, encoding: "latin1" });
  } catch (error) {
    return hasCode(error, "ENOENT", "ENOTDIR") ? [] : undefined;
  }
}

function tooLarge(folder: string): LedgerError {
  const problem = `${folder} holds over ${mostNames.toLocaleString("en-US")} files, too many to search for secrets`;
  return new LedgerError("sandbox_unavailable", `${problem}. Use a smaller folder.`);
}
