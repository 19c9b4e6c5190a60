// Follows a working tree's reflog, to tell the content that a call wrote from what it only took from a commit.
// Otherwise an agent that runs `git pull` would seem to have written all that its colleagues did.
import { join } from "node:path";
import { anchorDigits } from "../../../ledger/commits/change.js";
import { endOf } from "../details/repository.js";
import type { RepositoryReader } from "./repository-reader.js";
import type { Difference } from "./snapshot.js";
import { statOf } from "./working-files.js";

/** Where the reflog and the stash stood at one moment. */
export interface Mark {
  readonly logBytes: number;
  readonly stash: string | undefined;
}

/** HEAD's move from one commit to another. `subject` is set where the move made that commit. */
export interface Move {
  readonly from: string;
  readonly to: string;
  readonly subject: string | undefined;
}

const longestLog = 1024 * 1024;
const mostLookups = 200_000;
/** Which ancestors of HEAD are kept. A clone that lacks a squashed branch still has one of the later ones. */
const anchorDepths = [0, 1, 2, 4, 8, 16, 64, 256];

export class History {
  readonly #reader: RepositoryReader;
  readonly #log: string;
  #anchors: { readonly head: string; readonly ids: string[] } | undefined;

  constructor(reader: RepositoryReader) {
    this.#reader = reader;
    this.#log = join(reader.gitFolder, "logs/HEAD");
  }

  mark(): Mark {
    const stash = lastIdIn(endOf(join(this.#reader.commonFolder, "logs/refs/stash")));
    return { logBytes: Number(statOf(this.#log)?.size ?? 0), stash };
  }

  movesSince({ logBytes }: Mark): Move[] {
    const added = Number(statOf(this.#log)?.size ?? 0) - logBytes;
    const lines = added > 0 ? endOf(this.#log, Math.min(added, longestLog)) : "";
    return [...lines.matchAll(/^([0-9a-f]{40,64}) ([0-9a-f]{40,64}) [^\t\n]*\t?(.*)$/gm)].map(
      ([, from = "", to = "", message = ""]) => ({
        from,
        to,
        subject: /^(?:commit[^:]*|cherry-pick|revert|am): (.*)$/.exec(message)?.[1],
      }),
    );
  }

  /** The commit that was checked out before these moves, and some of its ancestors. */
  async anchors([first]: readonly Move[]): Promise<string[]> {
    const head = first?.from ?? lastIdIn(endOf(this.#log));
    if (head !== undefined && head === this.#anchors?.head) return this.#anchors.ids;
    const listed = await this.#reader
      .askHistory(["rev-list", "--first-parent", "--max-count=257", head ?? "HEAD", "--"])
      // A new repository has no commit yet.
      .catch(() => "");
    const line = listed.split("\n").slice(0, -1);
    const ids = line.flatMap((id, depth) =>
      anchorDepths.includes(depth) || depth === line.length - 1 ? id.slice(0, anchorDigits) : [],
    );
    this.#anchors = head === undefined ? undefined : { head, ids };
    return ids;
  }

  /**
   * The files whose new content came from a commit that HEAD visited, or from a stash. Content committed during the
   * call does not count.
   */
  async takenFromCommits(all: readonly Difference[], moves: readonly Move[], stash?: string): Promise<Set<string>> {
    // A line of git's input cannot hold a line break.
    const candidates = all.filter(({ isClean, name }) => (isClean || stash) && !/[\r\n]/.test(name));
    if (candidates.length === 0) return new Set();
    const made = moves.filter(({ subject }) => subject !== undefined);
    const lastVisit = moves.findLast(({ subject }) => subject === undefined);
    const visited = [moves[0]?.from ?? "HEAD", ...(lastVisit ? [lastVisit.to] : [])];
    const commits = [...new Set([...visited, ...made.flatMap(({ from, to }) => [from, to])])];
    const stashed = stash ? [stash, `${stash}^3`] : [];
    const idIn = await this.#lookUp([...commits, ...stashed], candidates);
    const taken = candidates.filter(({ before, after }, place) => {
      const holds = (commit: string): boolean => {
        const id = idIn(commit, place);
        return id === after?.id || (id !== undefined && after?.alike?.includes(id) === true);
      };
      // A change of mode alone leaves the content that HEAD has, and is still the call's.
      if (before?.id === after?.id && !lastVisit) return false;
      if (made.some(({ from, to }) => holds(to) && !holds(from))) return false;
      return visited.some(holds) || (after !== undefined && stashed.some(holds));
    });
    return new Set(taken.map(({ name }) => name));
  }

  /** Gives the id that a commit has for one of the files, by its place among them. */
  async #lookUp(commits: readonly string[], files: readonly Difference[]) {
    const asked = commits.length * files.length > mostLookups ? [] : commits;
    const input = asked.flatMap((commit) => files.map(({ name }) => `${commit}:${name}\n`)).join("");
    const printed = await this.#reader
      .askHistory(["cat-file", "--batch-check=%(objectname)"], Buffer.from(input, "latin1"))
      .catch(() => "");
    const lines = printed.split("\n");
    return (commit: string, place: number): string | undefined => {
      // If git gave no answer, nothing matches, so the change is still attributed to the call.
      const line = lines[commits.indexOf(commit) * files.length + place] || "unknown";
      return line.endsWith(" missing") ? undefined : line;
    };
  }
}

function lastIdIn(reflog: string): string | undefined {
  return /(?:^|\n)[0-9a-f]{40,64} ([0-9a-f]{40,64}) [^\n]*\n$/.exec(reflog)?.[1];
}
