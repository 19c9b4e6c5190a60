// What earlier steps of a command line have done to files. None of it is on the disk when the call is judged.
import { posix } from "node:path";
import { type Access, shellBounds, Unreviewable } from "./step.js";

export type Change =
  | { readonly type: "made"; readonly path: string }
  | { readonly type: "linked" | "moved" | "copied"; readonly path: string; readonly source: string }
  /** `text` is undefined if it cannot be predicted, and `unknown` if it comes from the network or the terminal. */
  | { readonly type: "written"; readonly path: string; readonly text: string | undefined };

const normal = (path: string): string => posix.normalize(path).replace(/(.)\/$/, "$1");
const holds = (folder: string, path: string): boolean => path === folder || path.startsWith(`${folder}/`);

export class Changes {
  readonly #made = new Set<string>();
  readonly #links: [link: string, target: string][] = [];
  readonly #moves: [destination: string, source: string][] = [];
  readonly #contents = new Map<string, string | undefined>();

  add(change: Change): void {
    const path = normal(change.path);
    if (change.type === "made") this.#made.add(path);
    else if (change.type === "written") this.#contents.set(path, change.text);
    else {
      const text = this.contentOf(change.source);
      if (text !== undefined) this.#contents.set(path, text);
      if (change.type === "linked") this.#links.push([path, change.source]);
      if (change.type === "moved") this.#moves.push([path, change.source]);
    }
    if (this.#made.size + this.#links.length + this.#moves.length > shellBounds.words)
      throw new Unreviewable("shell_bound");
  }

  hasMade(path: string): boolean {
    return this.#made.has(normal(path));
  }

  contentOf(path: string): string | undefined {
    return this.#contents.size === 0 ? undefined : this.#contents.get(normal(path));
  }

  /** An access, plus those that it implies: the target of a link, or the source of a file that was moved there. */
  follow(access: Access): Access[] {
    if (this.#made.size + this.#links.length + this.#moves.length === 0) return [access];
    const path = normal(access.path);
    const linked = this.#links
      .filter(([link]) => holds(link, path))
      .map(([link, target]) => ({ ...access, path: target + path.slice(link.length) }));
    if (access.mode !== "delete") return [access, ...linked];
    // A pattern may take in whatever lies below its fixed start.
    const fixed = path.replace(/\/[^/]*[*?[].*$/s, "");
    const moved = this.#moves
      .filter(([destination]) => holds(fixed, destination) || holds(destination, fixed))
      .map(([, source]) => ({ ...access, path: source }));
    return [access, ...linked, ...moved].map((one) => ({ ...one, made: this.#madeAround(normal(one.path)) }));
  }

  #madeAround(path: string): string | undefined {
    const made = [...this.#made];
    return made.find((one) => holds(one, path)) ?? (made.some((one) => holds(path, one)) ? path : undefined);
  }
}
