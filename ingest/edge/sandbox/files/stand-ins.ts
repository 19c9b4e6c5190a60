// The blank files that replace hidden ones in a sandbox, and the settings that stop git from seeing them as changes.
import { truncateSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { isInside, statsOf, trailOf } from "./links.js";
import { textOf } from "./repository.js";

const mostBlankLines = 64 * 1024;

/** Writes blank lines, so that a program that loads its .env goes on. Git compares the size and the mode. */
export function writeBlank(path: string, { size, mode }: { size: number; mode: number }): void {
  writeFileSync(path, "\n".repeat(Math.min(size, mostBlankLines)), { mode: mode & 0o100 ? 0o700 : 0o600 });
  if (size > mostBlankLines) truncateSync(path, size);
}

export interface GitMask {
  /** Settings for every git in the sandbox. */
  readonly settings: Readonly<Record<string, string>>;
  /** The text of the files that those name. */
  readonly files: Readonly<Record<string, string>>;
}

/**
 * Without this, `git add -A` would commit a blank over a key that the tests use, or add a blank .env. So git ignores
 * each hidden file, and a filter gives it the content that its index already has for one that it tracks.
 */
export function gitMask(hidden: readonly string[], top: string, folder: string, userHome: string): GitMask {
  const patterns = hidden
    .filter((path) => isInside(path, top) && statsOf(path)?.isFile())
    .map(
      (path) =>
        `/${relative(top, path)
          .replace(/[\\*?[]/g, "\\$&")
          .replace(/[\0- "]/g, "?")}`,
    );
  if (patterns.length === 0) return { settings: {}, files: {} };
  const own = (key: string, usual: string): string => usersFile(key, usual, userHome);
  return {
    settings: {
      "core.excludesFile": join(folder, "git-ignore"),
      "core.attributesFile": join(folder, "git-attributes"),
      "filter.ledger-hidden.clean": "git cat-file blob :0:%f",
      "filter.ledger-hidden.smudge": "cat",
      "filter.ledger-hidden.required": "true",
    },
    files: {
      "git-ignore": [own("excludesfile", "ignore"), ...patterns, ""].join("\n"),
      "git-attributes": [
        own("attributesfile", "attributes"),
        ...patterns.map((one) => `${one} filter=ledger-hidden`),
        "",
      ].join("\n"),
    },
  };
}

/** The text of the user's own list, which ours takes the place of. */
function usersFile(key: string, usual: string, userHome: string): string {
  const read = (path: string): string => textOf(trailOf(path)?.real ?? path);
  const config = [".config/git/config", ".gitconfig"].map((name) => read(join(userHome, name))).join("\n");
  const named = [...config.matchAll(new RegExp(`^\\s*${key}\\s*=\\s*"?([^"\\r\\n]*[^"\\s])`, "gim"))].at(-1)?.[1];
  return read(named?.replace(/^~(?=\/)/, userHome) ?? join(userHome, ".config/git", usual));
}
