// Matches the files that a call touches against a policy's path patterns.
import { homedir, tmpdir } from "node:os";
import { posix } from "node:path";
import { LRUCache } from "lru-cache";
import type { Home } from "../../../infra/home.js";
import { deciding, fits, hasWildcard } from "../../../proto/wildcards.js";
import { type Access, isKnown, Unreviewable } from "../shell/step.js";
import { Disk } from "./disk.js";

/** What the start of a pattern can stand for. */
export interface Roots {
  readonly project: string;
  readonly userHome: string;
  readonly ledgerHome: string;
  readonly temporary: string;
  /** Where the environment has moved a client's folder in the user's home, such as `.claude`. */
  readonly clientFolders?: Readonly<Record<string, string>> | undefined;
}

export function rootsOf(home: Home): Omit<Roots, "project"> {
  const { CLAUDE_CONFIG_DIR: claude, CODEX_HOME: codex, GEMINI_CLI_HOME: gemini } = process.env;
  const { COPILOT_HOME: copilot, QWEN_HOME: qwen } = process.env;
  const clientFolders = {
    ...(claude && { ".claude": claude }),
    ...(codex && { ".codex": codex }),
    ...(gemini && { ".gemini": `${gemini}/.gemini` }),
    ...(copilot && { ".copilot": copilot }),
    ...(qwen && { ".qwen": qwen }),
  };
  return { userHome: homedir(), ledgerHome: home.root, temporary: tmpdir(), clientFolders };
}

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

/** A pattern as it is written, with each folder on the way to it, any of which could be a link. */
interface Written extends Pattern {
  readonly ways: readonly (readonly string[])[];
}

/** Parsed patterns, cached for each set of roots. Links are still looked up for every call, because they can change. */
const writtenPatterns = new LRUCache<string, Map<string, Written>>({ max: 16, memoMethod: () => new Map() });

const maxPathCharacters = 4096;

export class Places {
  readonly disk = new Disk();
  readonly #roots: Roots;
  readonly #project: Parts;
  readonly #userHome: Parts;
  /** Calls name the same few files again and again. */
  readonly #touched = new WeakMap<readonly string[], Map<string, string | undefined>>();
  readonly #patterns = new Map<string, Pattern>();

  readonly #written: Map<string, Written>;

  constructor(roots: Roots) {
    const key = JSON.stringify(roots);
    this.#written = writtenPatterns.memo(key);
    this.#roots = roots;
    this.#project = this.disk.resolve(roots.project);
    this.#userHome = this.disk.resolve(roots.userHome);
  }

  targets(access: Access): Target[] {
    // An argument that is too long to be a path cannot name a file to read.
    if (access.mode === "read" && posix.normalize(access.path).length > maxPathCharacters) return [];
    if (access.path.length > 2 * maxPathCharacters) throw new Unreviewable("shell_bound");
    return this.disk.expand(access.path).map((path) => {
      const written = partsOf(path);
      // Deleting a link leaves what it leads to alone.
      return {
        mode: access.mode,
        path,
        deep: access.deep,
        contentless: access.contentless,
        made: access.made,
        written,
        real: isKnown(path) ? this.disk.resolve(path, access.mode !== "delete") : written,
      };
    });
  }

  /** For lists that allow: the real path lies inside a pattern. */
  within(patterns: readonly string[], target: Target): boolean {
    return this.#listed(patterns, target, target.real, true) !== undefined;
  }

  /**
   * Whether a target may be deleted in bulk. The project or the user's home may itself lie in a disposable folder, such
   * as /tmp. That does not make them or their neighbours disposable. In a container, a bare name matches anywhere.
   */
  isDisposable(patterns: readonly string[], target: Target, isDistant = false): boolean {
    const isInProject = this.isInProject(target);
    const isInHome = this.#userHome.length > 0 && startsWith(target.real, this.#userHome);
    const applies = (text: string): boolean => {
      if (!/^[~$/]/.test(text)) return isInProject || isDistant;
      const { exact } = this.#pattern(text);
      // Under `/tmp/*` each name is disposable, but `rm -r /tmp/*` sweeps away other people's too.
      const sweeps = exact.some(
        (parts) => parts.at(-1) === "*" && /^\.?[*?[]+(\.\*)?$|^\.?[?[]/.test(target.real[parts.length - 1] ?? ""),
      );
      const holdsProject = exact.some(
        (parts) => parts.at(-1) === "*" && startsWith(this.#project, target.real.slice(0, parts.length)),
      );
      return (
        !isInProject &&
        !sweeps &&
        !holdsProject &&
        (!isInHome || exact.some((parts) => startsWith(parts, this.#userHome)))
      );
    };
    return this.within(
      patterns.filter((text) => text.startsWith("!") || applies(text)),
      target,
    );
  }

  /**
   * For lists that forbid: the written or the real path lies inside a pattern, or a recursive access would reach one.
   */
  touches(patterns: readonly string[], target: Target): boolean {
    return this.touched(patterns, target) !== undefined;
  }

  /** The pattern for which `touches` holds. */
  touched(patterns: readonly string[], target: Target): string | undefined {
    let known = this.#touched.get(patterns);
    if (!known) {
      known = new Map();
      this.#touched.set(patterns, known);
    }
    const key = `${target.deep} ${target.mode} ${target.path}`;
    if (!known.has(key)) known.set(key, this.#firstTouched(patterns, target));
    return known.get(key);
  }

  #firstTouched(patterns: readonly string[], target: Target): string | undefined {
    const { written, real } = target;
    const byWritten = written.join("/") === real.join("/") ? undefined : this.#listed(patterns, target, written, false);
    return byWritten ?? this.#listed(patterns, target, real, false);
  }

  /** What a `ledger` command that administers would change. */
  ledgerHome(): Target {
    const path = this.#roots.ledgerHome;
    return { mode: "write", path, deep: false, written: partsOf(path), real: this.disk.resolve(path) };
  }

  isInProject({ real }: Target): boolean {
    return this.#fromProject(real) !== real;
  }

  /**
   * A pattern that permits must match for certain, and one that forbids matches if it could. For an exception (`!`), it
   * is the other way round.
   */
  #listed(patterns: readonly string[], { path, deep }: Target, parts: Parts, permits: boolean): string | undefined {
    const local = this.#fromProject(parts);
    const [folded, foldedLocal] = [lower(parts), lower(local)];
    // Outside the project, a search may find anything that lies below where it starts.
    const searched = local === parts ? parts.indexOf("**") : -1;
    const [reach, below] = searched < 0 ? [folded, deep] : [folded.slice(0, searched), true];
    const glob = aimedGlob(folded.at(-1) ?? "");
    return deciding(patterns, (text, isException) => {
      const { floats, exact, anyCase } = this.#pattern(text);
      if (permits !== isException) {
        return (
          text === "/" || ((floats || isKnown(path)) && exact.some((pattern) => meets(floats ? local : parts, pattern)))
        );
      }
      // A project in /home/app fits `/home/*`, but must not be mistaken for a user's home that holds secrets.
      return anyCase.some((pattern) =>
        floats
          ? meets(foldedLocal, pattern) || (glob !== undefined && pattern.length === 2 && fits(pattern[1] ?? "", glob))
          : meets(reach, pattern, below && !(local !== parts && pattern[1] === "*")) || finds(reach, pattern, deep),
      );
    });
  }

  /** The path relative to the project, if it is inside. Bare names must not match the folders above the project. */
  #fromProject(parts: Parts): Parts {
    return startsWith(parts, this.#project) ? parts.slice(this.#project.length) : parts;
  }

  #pattern(text: string): Pattern {
    const known = this.#patterns.get(text);
    if (known) return known;
    const written = this.#written.get(text) ?? this.#write(text);
    const mayLeadElsewhere =
      !written.floats && (text.includes("..") || written.ways.some((way) => this.disk.hasLink(way)));
    const pattern = mayLeadElsewhere
      ? patternOf(false, [...written.exact, ...this.spellings(text).map((path) => this.disk.resolve(path))])
      : written;
    this.#patterns.set(text, pattern);
    return pattern;
  }

  #write(text: string): Written {
    const floats = isFloating(text);
    const anywhere = ["**", ...partsOf(text).filter((part, place) => place > 0 || part !== "**")];
    const pattern = patternOf(floats, floats ? [anywhere] : this.spellings(text).map(partsOf));
    const ways = pattern.exact.map((parts) => parts.map((_, place) => `/${parts.slice(0, place + 1).join("/")}`));
    const written = { ...pattern, ways };
    this.#written.set(text, written);
    return written;
  }

  /** The full paths that a pattern stands for. */
  spellings(text: string): string[] {
    const { project, userHome, ledgerHome, temporary, clientFolders = {} } = this.#roots;
    const [first = "", ...rest] = text.split("/");
    const starts = new Map([
      ["", [""]],
      ["~", [userHome]],
      ["~*", [userHome, "/root", "/home/*", "/Users/*"]],
      ["$LEDGER_HOME", [ledgerHome]],
      ["$TMPDIR", [temporary]],
    ]);
    const moved = Object.entries(clientFolders).filter(([name]) => first.startsWith("~") && name === rest[0]);
    return [
      ...(starts.get(first) ?? [`${project}/${first}`]).map((start) => [start, ...rest].join("/")),
      ...moved.map(([, folder]) => [folder, ...rest.slice(1)].join("/")),
    ];
  }
}

function patternOf(floats: boolean, paths: readonly Parts[]): Pattern {
  const exact = [...new Map(paths.map((parts) => [parts.join("/"), parts])).values()];
  return { floats, exact, anyCase: exact.map(lower) };
}

/** Whether a pattern matches in any folder. */
export const isFloating = (text: string): boolean => /^\*\*(\/|$)/.test(text) || !/^(\.\.?$|[~$/])|\/./.test(text);

const startsWith = (parts: Parts, start: Parts): boolean => start.every((part, place) => parts[place] === part);

/**
 * Returns a wildcard that targets particular files, such as `.env*`. Broad ones such as `*` and `*.json` give
 * undefined.
 */
function aimedGlob(name: string): string | undefined {
  const isBroad = /^\*+(\.[\w*]+)*$/.test(name) || (!name.startsWith(".") && name.replace(/[*?]/g, "").length < 3);
  return hasWildcard(name) && !isBroad && name.length < 256 ? name : undefined;
}

const lower = (parts: Parts): Parts => parts.map((part) => part.toLowerCase());

const partsOf = (path: string): string[] => posix.normalize(path).split("/").filter(Boolean);

/** Whether a path matches a pattern or lies inside a match. With `deep`, a folder that contains a match counts too. */
function meets(path: Parts, pattern: Parts, deep = false): boolean {
  // Nearly every pattern is a bare name, or a path that differs early.
  if (pattern[0] === "**" && pattern.length === 2 && !deep) return path.some((part) => fits(part, pattern[1] ?? ""));
  for (let place = 0; place < path.length && place < pattern.length && pattern[place] !== "**"; place++)
    if (!fits(path[place] ?? "", pattern[place] ?? "")) return false;
  if (!pattern.includes("**")) return deep || path.length >= pattern.length;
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
