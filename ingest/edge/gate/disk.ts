// Where a path really leads: wildcards expanded, and links and `..` followed in the order that the kernel would.
import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { fits, hasWildcard } from "../../../proto/wildcards.js";
import { isKnown, Unreviewable } from "../shell/step.js";

/** The most disk lookups that one call may cause. */
const maxLooks = 20_000;
const maxLinks = 40;
const maxDepth = 64;

/** The disk as one call finds it, or as a batch of calls does. It reads names and links, never contents. */
export class Disk {
  /** Where each link leads, and for any other path whether something is there. */
  readonly #links = new Map<string, string | boolean>();
  readonly #repositories = new Map<string, string | undefined>();
  #looks = 0;

  /** Resets the count of lookups, for the next call. */
  renew(): void {
    this.#looks = 0;
  }

  kindOf(path: string): "absent" | "file" | "other" {
    const stats = this.#look(() => lstatSync(path, { throwIfNoEntry: false }) ?? ("absent" as const));
    return stats === "absent" ? stats : stats?.isFile() ? "file" : "other";
  }

  /** The top of the git working tree that a folder is in. */
  repositoryAround(folder: string): string | undefined {
    if (!this.#repositories.has(folder)) {
      const parts = folder.split("/").slice(0, maxDepth);
      const above = parts.map((_, place) => parts.slice(0, parts.length - place).join("/"));
      this.#repositories.set(
        folder,
        above.find((one) => this.kindOf(`${one}/.git`) !== "absent"),
      );
    }
    return this.#repositories.get(folder);
  }

  /** The path itself, then each name on the disk that its wildcards match. `**` and what follows stay as they are. */
  expand(path: string): string[] {
    if (!hasWildcard(path) || !isKnown(path)) return [path];
    const [near = "", ...far] = path.split("/**/");
    let found = [""];
    for (const part of near.split("/").slice(1)) {
      found = found.flatMap((folder) =>
        (hasWildcard(part) ? this.#matches(folder, part) : [part]).map((name) => `${folder}/${name}`),
      );
    }
    return [...new Set([path, ...found.map((one) => [one, ...far].join("/**/"))])];
  }

  /** The parts of the real path. What does not exist yet is kept as it is written. */
  resolve(path: string, followLast = true): string[] {
    const resolved: string[] = [];
    const rest = path.split("/").reverse();
    let links = 0;
    for (let part = rest.pop(); part !== undefined; part = rest.pop()) {
      if (part === "..") resolved.pop();
      if (part === ".." || part === "." || part === "") continue;
      const target = (followLast || rest.length > 0) && this.#linkAt(`/${[...resolved, part].join("/")}`);
      if (typeof target !== "string") resolved.push(part);
      else if (++links > maxLinks) throw new Unreviewable("shell_bound");
      else {
        if (target.startsWith("/")) resolved.length = 0;
        rest.push(...target.split("/").reverse());
      }
    }
    return resolved;
  }

  /** Whether any of these paths is a link. Each lies inside the one before. */
  hasLink(nested: readonly string[]): boolean {
    for (const path of nested) {
      const found = this.#linkAt(path);
      if (found !== true) return found !== false;
    }
    return false;
  }

  #matches(folder: string, pattern: string): string[] {
    const names = this.#look(() => readdirSync(`${folder}/`)) ?? [];
    this.#looks += names.length / 16;
    return names.filter((name) => (pattern.startsWith(".") || !name.startsWith(".")) && fits(name, pattern));
  }

  #linkAt(path: string): string | boolean {
    const read = (): string | boolean => {
      const stats = lstatSync(path, { throwIfNoEntry: false });
      return stats?.isSymbolicLink() ? readlinkSync(path) : stats !== undefined;
    };
    const found = this.#links.get(path) ?? this.#look(read) ?? false;
    this.#links.set(path, found);
    return found;
  }

  #look<T>(read: () => T): T | undefined {
    if (++this.#looks > maxLooks) throw new Unreviewable("shell_bound");
    try {
      return read();
    } catch {
      // Many arguments are not paths at all, so errors such as a name that is too long are expected.
      return undefined;
    }
  }
}
