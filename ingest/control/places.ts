// Matches the files that a call touches against a policy's path patterns.
import { homedir, tmpdir } from "node:os";
import { posix } from "node:path";
import type { Home } from "../../infra/home.js";
import { type Access, isKnown, Unreviewable } from "../shell/step.js";
import { Disk } from "./disk.js";
import { fits, listed } from "./wildcards.js";

/** What the start of a pattern can stand for. */
export interface Roots {
  readonly project: string;
  readonly userHome: string;
  readonly ledgerHome: string;
  readonly temporary: string;
}

export const rootsOf = (home: Home) => ({ userHome: homedir(), ledgerHome: home.root, temporary: tmpdir() });

type Parts = readonly string[];

/** One file of an access, as it is written and as it really is. */
export interface Target extends Access {
  readonly written: Parts;
  readonly real: Parts;
}

const maxPathCharacters = 4096;

export class Places {
  readonly #roots: Roots;
  readonly #disk = new Disk();
  readonly #project: Parts;
  readonly #anchors = new Map<string, Parts[]>();

  constructor(roots: Roots) {
    this.#roots = roots;
    this.#project = this.#disk.resolve(roots.project);
  }

  targets(access: Access): Target[] {
    // A long argument is some text, and no file can be read by it.
    if (access.mode === "read" && posix.normalize(access.path).length > maxPathCharacters) return [];
    if (access.path.length > 2 * maxPathCharacters) throw new Unreviewable("shell_bound");
    return this.#disk.expand(access.path).map((path) => {
      const written = partsOf(path);
      // Deleting a link leaves what it leads to alone.
      return {
        ...access,
        path,
        written,
        real: isKnown(path) ? this.#disk.resolve(path, access.mode !== "delete") : written,
      };
    });
  }

  /** For lists that allow: the real path lies inside a pattern. */
  within(patterns: readonly string[], target: Target): boolean {
    return listed(patterns, (pattern, isException) =>
      isException ? this.#reaches(pattern, target) : this.#contains(pattern, target),
    );
  }

  /** For lists that forbid: by either of its names the path lies inside a pattern, or a deep access takes one in. */
  touches(patterns: readonly string[], target: Target): boolean {
    return [target.written, target.real].some((parts) =>
      listed(patterns, (pattern, isException) =>
        isException
          ? this.#contains(pattern, { ...target, real: parts })
          : this.#reaches(pattern, { ...target, real: parts, written: parts }),
      ),
    );
  }

  isInProject({ real }: Target): boolean {
    return this.#fromProject(real) !== real;
  }

  #contains(pattern: string, { path, real }: Target): boolean {
    if (pattern === "/") return true;
    if (isFloating(pattern)) return meets(this.#fromProject(real), floating(pattern));
    return isKnown(path) && this.#anchored(pattern).some((parts) => meets(real, parts));
  }

  #reaches(pattern: string, target: Target): boolean {
    // macOS takes a name in any case.
    const lower = (parts: Parts): Parts => parts.map((part) => part.toLowerCase());
    const { real, deep } = target;
    if (isFloating(pattern)) return meets(lower(this.#fromProject(real)), lower(floating(pattern)));
    // Outside the project, a search may find anything that lies below where it starts.
    const searched = real.indexOf("**");
    const [parts, below] = searched >= 0 && !this.isInProject(target) ? [real.slice(0, searched), true] : [real, deep];
    return this.#anchored(pattern).some(
      (anchor) => meets(lower(parts), lower(anchor), below) || finds(lower(parts), lower(anchor), deep),
    );
  }

  /** Names above the project are not the agent's doing, so a bare name is not matched against them. */
  #fromProject(parts: Parts): Parts {
    return this.#project.every((part, place) => parts[place] === part) ? parts.slice(this.#project.length) : parts;
  }

  #anchored(pattern: string): Parts[] {
    let anchors = this.#anchors.get(pattern);
    if (!anchors) {
      const { project, userHome, ledgerHome, temporary } = this.#roots;
      const [first = "", ...rest] = pattern.split("/");
      const roots: Record<string, string> = { "": "", "~": userHome, $LEDGER_HOME: ledgerHome, $TMPDIR: temporary };
      const path = [Object.hasOwn(roots, first) ? roots[first] : `${project}/${first}`, ...rest].join("/");
      anchors = [partsOf(path), this.#disk.resolve(path)];
      this.#anchors.set(pattern, anchors);
    }
    return anchors;
  }
}

const partsOf = (path: string): string[] => posix.normalize(path).split("/").filter(Boolean);

const isFloating = (pattern: string): boolean => pattern.startsWith("**/") || !/^(\.\.?$|[~$/])|\/./.test(pattern);

const floating = (pattern: string): Parts => ["**", ...partsOf(pattern.replace(/^\*\*\//, ""))];

/** Whether a path is what a pattern names or lies inside that, or else, with `deep`, holds it. */
function meets(path: Parts, pattern: Parts, deep = false): boolean {
  let places = [0];
  for (const part of pattern) {
    const [first] = places;
    if (first === undefined) return false;
    if (deep && places.includes(path.length)) return true;
    if (part === "**") places = Array.from({ length: path.length - first + 1 }, (_, step) => first + step);
    else
      places = places.filter((place) => place < path.length && fits(path[place] ?? "", part)).map((place) => place + 1);
  }
  return places.length > 0;
}

/** Whether a search, written as ROOT, `**` and NAME, can find the file at `anchor`, or with `deep` a folder above it. */
function finds(path: Parts, anchor: Parts, deep: boolean): boolean {
  const searched = path.indexOf("**");
  if (searched < 0 || !path.slice(0, searched).every((part, place) => anchor[place] === part)) return false;
  return anchor
    .slice(deep ? searched : Math.max(searched, anchor.length - 1))
    .some((part) => fits(part, path.at(-1) ?? ""));
}
