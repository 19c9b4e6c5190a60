// The working trees that an edge observes, within a bound on their memory.
import { realpathSync } from "node:fs";
import { folderWith } from "../hooks/tool-call.js";
import { changeLimits } from "./limits.js";
import { watchedFiles } from "./protected-files.js";
import { WorkingTree } from "./working-tree.js";

export interface Placed {
  readonly tree: WorkingTree;
  /** Its top, as the call spelled it and as it really is. */
  readonly root: string;
  readonly realRoot: string;
}

const projectsOfTree = 16;

export class Trees {
  readonly #scratch: string;
  readonly #protectedPatterns: () => Promise<readonly string[]>;
  /** By their real paths, the one that was used longest ago first. */
  readonly #known = new Map<string, { tree: WorkingTree; projects: Set<string> }>();

  constructor(scratch: string, protectedPatterns: () => Promise<readonly string[]>) {
    this.#scratch = scratch;
    this.#protectedPatterns = protectedPatterns;
  }

  /** The trees that a project and some other paths lie in. */
  around(project: string, paths: readonly string[]): Placed[] {
    const roots = new Map<string, string>();
    for (const path of new Set([project, ...paths])) {
      const root = path.startsWith("/") ? folderWith(".git", path) : undefined;
      const realRoot = root && realPathOf(root);
      if (root && realRoot && !roots.has(realRoot)) roots.set(realRoot, root);
    }
    this.#makeRoom();
    return [...roots].slice(0, changeLimits.repositoriesOfCall).map(([realRoot, root]) => {
      const known = this.#known.get(realRoot) ?? this.#create(realRoot);
      this.#known.delete(realRoot);
      this.#known.set(realRoot, known);
      if (known.projects.size < projectsOfTree) known.projects.add(realPathOf(project) ?? project);
      return { tree: known.tree, root, realRoot };
    });
  }

  #create(root: string): { tree: WorkingTree; projects: Set<string> } {
    const projects = new Set<string>();
    const watched = async (): Promise<string[]> => watchedFiles(await this.#protectedPatterns(), root, projects);
    return { tree: new WorkingTree(root, this.#scratch, watched), projects };
  }

  #makeRoom(): void {
    let bytes = [...this.#known.values()].reduce((sum, { tree }) => sum + tree.bytes, 0);
    for (const [root, { tree }] of this.#known) {
      if (bytes <= changeLimits.memoryBytes && this.#known.size < changeLimits.repositories) return;
      if (!tree.isIdle) continue;
      bytes -= tree.bytes;
      this.#known.delete(root);
    }
  }
}

export function realPathOf(path: string): string | undefined {
  try {
    return realpathSync(path);
  } catch {
    return undefined;
  }
}
