// Matches the files that a call touches against a policy's path patterns.
import { homedir, tmpdir } from "node:os";
import { posix } from "node:path";
import type { Home } from "../../../infra/home.js";
import { fits, listed } from "../../../proto/wildcards.js";
import { type Access, isKnown, Unreviewable } from "../shell/step.js";
import { Disk } from "./disk.js";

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

interface Pattern {
  /** It matches in any folder. */
  readonly floats: boolean;
  /** As it is written, and with its links followed. */
  readonly exact: readonly Parts[];
  /** The same in lower case, since macOS takes a name in any case. */
  readonly anyCase: readonly Parts[];
}

const maxPathCharacters = 4096;

export class Places {
  readonly #roots: Roots;
  readonly #disk = new Disk();
  readonly #project: Parts;
  readonly #patterns = new Map<string, Pattern>();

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
    return this.#listed(patterns, target, target.real, true);
  }

  /** For lists that forbid: by either of its names the path lies inside a pattern, or a deep access takes one in. */
  touches(patterns: readonly string[], target: Target): boolean {
    const { written, real } = target;
    const names = written.join("/") === real.join("/") ? [real] : [written, real];
    return names.some((parts) => this.#listed(patterns, target, parts, false));
  }

  /** What a `ledger` command that administers would change. */
  ledgerHome(): Target {
    const path = this.#roots.ledgerHome;
    return { mode: "write", path, deep: false, written: partsOf(path), real: this.#disk.resolve(path) };
  }

  isInProject({ real }: Target): boolean {
    return this.#fromProject(real) !== real;
  }

  /** What permits must surely match, and what forbids need only possibly match. An exception turns that around. */
  #listed(patterns: readonly string[], { path, deep }: Target, parts: Parts, permits: boolean): boolean {
    const local = this.#fromProject(parts);
    const [folded, foldedLocal] = [lower(parts), lower(local)];
    // Outside the project, a search may find anything that lies below where it starts.
    const searched = local === parts ? parts.indexOf("**") : -1;
    const [reach, below] = searched < 0 ? [folded, deep] : [folded.slice(0, searched), true];
    return listed(patterns, (text, isException) => {
      const { floats, exact, anyCase } = this.#pattern(text);
      if (permits !== isException) {
        return (
          text === "/" || ((floats || isKnown(path)) && exact.some((pattern) => meets(floats ? local : parts, pattern)))
        );
      }
      return anyCase.some((pattern) =>
        floats ? meets(foldedLocal, pattern) : meets(reach, pattern, below) || finds(reach, pattern, deep),
      );
    });
  }

  /** Names above the project are not the agent's doing, so a bare name is not matched against them. */
  #fromProject(parts: Parts): Parts {
    return this.#project.every((part, place) => parts[place] === part) ? parts.slice(this.#project.length) : parts;
  }

  #pattern(text: string): Pattern {
    const known = this.#patterns.get(text);
    if (known) return known;
    const { project, userHome, ledgerHome, temporary } = this.#roots;
    const [first = "", ...rest] = text.split("/");
    const roots: Record<string, string> = { "": "", "~": userHome, $LEDGER_HOME: ledgerHome, $TMPDIR: temporary };
    const path = [Object.hasOwn(roots, first) ? roots[first] : `${project}/${first}`, ...rest].join("/");
    const floats = first === "**" || !/^(\.\.?$|[~$/])|\/./.test(text);
    const exact = floats ? [["**", ...partsOf(text)]] : [partsOf(path), this.#disk.resolve(path)];
    const pattern = { floats, exact, anyCase: exact.map(lower) };
    this.#patterns.set(text, pattern);
    return pattern;
  }
}

const lower = (parts: Parts): Parts => parts.map((part) => part.toLowerCase());

const partsOf = (path: string): string[] => posix.normalize(path).split("/").filter(Boolean);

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
