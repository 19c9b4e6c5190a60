// What a profile says about one path. Patterns are matched by the gate's own code, so the two always agree.
import { posix } from "node:path";
import { isFloating, Places, type Roots, type Target } from "../../gate/places.js";
import type { Profile } from "../profile.js";

/** Each sandbox has its own of these. */
const temporaryPatterns = ["/tmp", "/var/tmp", "$TMPDIR"];

export class Rules {
  readonly #profile: Profile;
  readonly #places: Places;

  constructor(profile: Profile, roots: Roots) {
    this.#profile = profile;
    this.#places = new Places(roots);
  }

  judge(path: string): "hidden" | "read" | "write" {
    if (this.hides(path)) return "hidden";
    return this.#places.within(this.#profile.write, this.#targetOf(path)) && !this.protects(path) ? "write" : "read";
  }

  /** It is a secret, or an exception in `allow.read`. */
  hides(path: string): boolean {
    const { read, secret } = this.#profile;
    const target = this.#targetOf(path);
    return !this.#places.within(["/", ...read], target) || this.#places.touches(secret, target);
  }

  protects(path: string): boolean {
    return this.#places.touches(this.#profile.protected, this.#targetOf(path));
  }

  allowsReading(path: string): boolean {
    return this.#places.within(this.#profile.read, this.#targetOf(path));
  }

  /** The files and folders that an `allow` list names. */
  granted(list: "read" | "write"): string[] {
    return this.#pathsOf(
      this.#profile[list].filter(
        (one) => !one.startsWith("!") && !isOpenEnded(one) && !temporaryPatterns.includes(one),
      ),
    );
  }

  /**
   * The paths whose access may differ from their folder's: those that are named outright, and patterns to search for.
   */
  exceptions(): { named: string[]; searched: string[] } {
    const { read, write, secret, protected: guarded } = this.#profile;
    const own = [...read, ...write].filter((pattern) => pattern.startsWith("!") || isOpenEnded(pattern));
    const patterns = [...secret, ...guarded, ...own].map((pattern) => pattern.replace(/^!/, ""));
    return {
      named: this.#pathsOf(patterns.filter((one) => !isOpenEnded(one))),
      searched: patterns.filter(isOpenEnded),
    };
  }

  /** What some patterns name on the disk, and perhaps more that is absent. */
  #pathsOf(patterns: readonly string[]): string[] {
    const { disk } = this.#places;
    return patterns
      .flatMap((pattern) => this.#places.spellings(withoutTail(pattern)))
      .filter((path) => !path.startsWith("/proc/"))
      .flatMap((path) => {
        disk.renew();
        return disk.expand(posix.normalize(path));
      });
  }

  #targetOf(path: string): Target {
    const { disk } = this.#places;
    disk.renew();
    return { mode: "read", deep: false, path, written: path.split("/").filter(Boolean), real: disk.resolve(path) };
  }
}

/** A pattern covers all that is inside it, so a last `**` adds nothing. */
function withoutTail(pattern: string): string {
  return pattern.replace(/(?:\/\*\*)+(?:\/\*)?\/?$/, "");
}

/** Only a search can tell what it matches. */
function isOpenEnded(pattern: string): boolean {
  return isFloating(pattern) || withoutTail(pattern).includes("**");
}
