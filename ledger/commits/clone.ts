// The clone that a commit is checked in. Only its refs and objects are read, so it may be bare.
import { LedgerError } from "../../proto/errors.js";
import { anchorDigits } from "./change.js";
import { GitError, itemsIn, runGit, textOfName } from "./git.js";
import type { CommitFile, Span } from "./question.js";

const maxFiles = 20_000;
const maxCommits = 200_000;
const limits = { timeoutMillis: 120_000, maxBytes: 64 * 1024 * 1024 };
const deepen = 'If this clone is shallow, run "git fetch --unshallow"';

/**
 * A commit's position relative to the span being checked. `since` covers the span's base, its commits, and branches off
 * them.
 */
export type Place = "earlier" | "since" | "later";

export interface Ancestry {
  /** By the first digits of each commit's id. */
  readonly places: ReadonlyMap<string, Place>;
  /** The clone lacks some of its history, so a commit that it does not know may still be its own. */
  readonly isShallow: boolean;
  /** Whether a commit between this one and the base changed a file. */
  changedAfter(commit: string, path: string): Promise<boolean>;
}

export class Clone {
  readonly #folder: string;

  constructor(folder: string) {
    this.#folder = folder;
  }

  /** A commit is compared with its first parent, and a range's end with the newest commit that both ends share. */
  async span(given: string): Promise<Span> {
    await this.#git(["rev-parse", "--git-dir"]).catch((error: unknown) => {
      if (!(error instanceof GitError)) throw error;
      if (error.fault === "git_missing") throw new LedgerError("command_not_found", "git was not found. Install it.");
      const remedy = "Run this in a clone that has the commit";
      throw new LedgerError("usage", `git cannot read a repository here (${error.message}). ${remedy}.`);
    });
    const [, from, to] = /^(.*?)\.{2,3}(.*)$/s.exec(given) ?? [];
    const head = await this.#commit(from === undefined ? given : to || "HEAD");
    const base = await (from === undefined ? this.#parent(head) : this.#forkPoint(from || "HEAD", head));
    if (base === head)
      throw new LedgerError("usage", `the range ${given} holds no commit. Write it as BASE..TIP, like main..HEAD.`);
    return this.between({ base, head });
  }

  async between({ base, head }: Omit<Span, "files">): Promise<Span> {
    const options = ["-r", "-z", "--raw", "--no-abbrev", "--no-renames", "--no-commit-id", "--ignore-submodules=none"];
    const items = itemsIn(await this.#ask(["diff-tree", ...options, base ?? "--root", head, "--"]));
    if (items.length > 2 * maxFiles)
      throw new LedgerError(
        "too_large",
        `${items.length / 2} files differ, and the most is ${maxFiles}. Take a shorter range.`,
      );
    return {
      head,
      base,
      files: items.flatMap((line, place) => (place % 2 === 0 ? fileOf(line, items[place + 1]) : [])),
    };
  }

  async has(commit: string): Promise<boolean> {
    return (await this.#git(["cat-file", "-t", commit]).catch(() => "")).trim() === "commit";
  }

  async ancestry({ base, head }: Omit<Span, "files">): Promise<Ancestry> {
    const [graph, contained, shallow] = await Promise.all([
      this.#ask(["rev-list", "--topo-order", "--parents", `--max-count=${maxCommits}`, "--all", head, "--"]),
      this.#ask(["rev-list", head, ...(base ? [`^${base}`] : []), "--"]),
      this.#ask(["rev-parse", "--is-shallow-repository"]),
    ]);
    const short = (id: string): string => id.slice(0, anchorDigits);
    const within = new Set([base, ...contained.split("\n")]);
    const places = new Map<string, Place>();
    for (const [id = "", ...parents] of graph
      .trim()
      .split("\n")
      .reverse()
      .map((line) => line.split(" "))) {
      const follows = (place: Place): boolean => parents.some((parent) => places.get(short(parent)) === place);
      const isSince = within.has(id) || follows("since");
      places.set(short(id), id === head || follows("later") ? "later" : isSince ? "since" : "earlier");
    }
    const changedAfter = async (commit: string, path: string): Promise<boolean> =>
      base !== undefined &&
      (await this.#ask(["rev-list", "-1", "--full-history", base, `^${commit}`, "--", `:(top,literal)${path}`])) !== "";
    return { places, isShallow: shallow.trim() === "true", changedAfter };
  }

  async #commit(name: string): Promise<string> {
    // A name that starts with a dash would be an option.
    const id =
      /^[^-^]/.test(name) && (await this.#git(["rev-parse", "--verify", "-q", `${name}^{commit}`]).catch(() => ""));
    if (id) return id.trim();
    const remedy = `Check the name with "git log", or fetch it. ${deepen}`;
    throw new LedgerError("not_found", `this repository has no commit ${JSON.stringify(name)}. ${remedy}.`);
  }

  /** It is read from the commit itself, since git shows the oldest commit of a shallow clone as having none. */
  async #parent(commit: string): Promise<string | undefined> {
    const parent = /^tree \w+\nparent ([0-9a-f]+)\n/.exec(await this.#ask(["cat-file", "commit", commit]))?.[1];
    if (parent === undefined || (await this.has(parent))) return parent;
    throw new LedgerError("not_found", `this clone lacks the parent of ${commit.slice(0, 7)}. ${deepen}.`);
  }

  async #forkPoint(name: string, head: string): Promise<string> {
    const shared = await this.#git(["merge-base", await this.#commit(name), head]).catch(() => "");
    if (shared) return shared.trim();
    throw new LedgerError("not_found", `${name} and ${head.slice(0, 7)} share no commit. ${deepen}.`);
  }

  #ask(args: readonly string[]): Promise<string> {
    return this.#git(args).catch((error: unknown) => {
      if (!(error instanceof GitError)) throw error;
      const remedy = 'Check it with "git fsck", or use a full clone';
      throw new LedgerError("file_unreadable", `git could not read this repository (${error.message}). ${remedy}.`);
    });
  }

  #git(args: readonly string[]): Promise<string> {
    return runGit(args, { cwd: this.#folder, env: process.env, ...limits });
  }
}

/** A line is like `:100644 100644 BEFORE AFTER M`. */
function fileOf(line: string, name = ""): CommitFile {
  const [oldMode, newMode, ...ids] = line.slice(1).split(" ");
  const [before, after] = ids.map((id) => (/^0+$/.test(id) ? undefined : id));
  return { path: textOfName(name), before, after, submodule: [oldMode, newMode].includes("160000") || undefined };
}
