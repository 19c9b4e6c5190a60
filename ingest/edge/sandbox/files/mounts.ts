import { dirname } from "node:path";
import { foldersAbove, type Link } from "./links.js";

/**
 * `read` and `write` show what is really there, and `hidden` covers it. `scratch` is an empty folder that lasts as
 * long as the run, and `empty` one that cannot be written.
 */
export type Mode = "read" | "write" | "hidden" | "scratch" | "empty";

export interface Mount {
  /** The same inside and outside, with no link in it. */
  readonly path: string;
  readonly mode: Mode;
}

/** A sandbox's files while they are planned. A path has the mode of the nearest mount at or above it. */
export class Mounts {
  readonly #modes = new Map<string, Mode>();
  readonly #links = new Map<string, Link>();

  set(path: string, mode: Mode): void {
    this.#modes.set(path, mode);
  }

  addLinks(links: readonly Link[]): void {
    for (const link of links) this.#links.set(link.path, link);
  }

  modeAt(path: string): Mode {
    return this.#modes.get(path) ?? (path === "/" ? "empty" : this.modeAt(dirname(path)));
  }

  shows(path: string): boolean {
    return ["read", "write"].includes(this.modeAt(path));
  }

  /** A mount point cannot be renamed, but a folder above it can, and another then takes its place. */
  pin(path: string): void {
    for (const folder of foldersAbove(path).reverse())
      if (this.modeAt(folder) === "write") this.#modes.set(folder, "write");
  }

  /** Each mount comes after those above it. The links are those that no mount shows already. */
  finish(): { mounts: Mount[]; links: Link[] } {
    const links = [...this.#links.values()].filter(({ path }) => ["empty", "scratch"].includes(this.modeAt(path)));
    // The agent must not rename or add to the folders that lead to a mount inside a scratch folder.
    for (const path of [...this.#modes.keys(), ...links.map((link) => link.path)]) {
      for (const folder of foldersAbove(path).reverse())
        if (!this.#modes.has(folder) && this.modeAt(folder) === "scratch") this.#modes.set(folder, "empty");
    }
    const mounts = [...this.#modes]
      .map(([path, mode]) => ({ path, mode }))
      .filter(({ path, mode }) => mode === "write" || mode === "scratch" || mode !== this.modeAt(dirname(path)))
      .sort((left, right) => (left.path < right.path ? -1 : 1));
    return { mounts, links };
  }
}
