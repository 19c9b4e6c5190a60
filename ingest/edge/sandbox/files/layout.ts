// Turns a profile's patterns into the files that a sandbox has.
import { dirname, join } from "node:path";
import { LedgerError } from "../../../../proto/errors.js";
import type { Roots } from "../../gate/places.js";
import type { Profile } from "../profile.js";
import { isInside, type Link, statsOf, type Trail, trailOf } from "./links.js";
import { type Mode, type Mount, Mounts } from "./mounts.js";
import { gitSettings, type Repository } from "./repository.js";
import { Rules } from "./rules.js";
import { boundSockets, pathsIn, search } from "./search.js";
import { homeCaches, systemPaths } from "./usual.js";

export interface Needs {
  /** Its `project` and `ledgerHome` have no link in them. */
  readonly roots: Roots;
  readonly ledgerHomeAsGiven: string;
  readonly repository: Repository | undefined;
  /** What the sandbox cannot start without. */
  readonly essentials: readonly string[];
  /** What programs need in order to run. It is shown unless it is secret. */
  readonly tools: readonly string[];
  /** The files that the person's command names. They are shown if the policy lets them be read. */
  readonly named: readonly string[];
  /** The wrapped client's login and state, which it may write whatever the policy says. */
  readonly clientState: readonly string[];
  /**
   * The settings that keep the hooks running. Whatever the policy says, they are read-only, and absent ones cannot be
   * created.
   */
  readonly hookSettings: readonly string[];
}

export interface Layout {
  readonly mounts: readonly Mount[];
  readonly links: readonly Link[];
  /** Links on the way to a hook, in places that the agent may write. No mount can hold a link in place. */
  readonly looseLinks: readonly string[];
  /** Whether the agent could change the real file at a path. */
  isWritable(path: string): boolean;
}

const kernelFolders = ["/proc", "/dev", "/sys"];
const mostMounts = 2000;

export function layoutOf(profile: Profile, needs: Needs): Layout {
  return new Planner(profile, needs).plan();
}

class Planner {
  readonly #needs: Needs;
  readonly #rules: Rules;
  readonly #mounts = new Mounts();
  readonly #clientState: readonly string[];
  /** Where an agent could have left a link in an earlier run. */
  readonly #writable: readonly string[];

  constructor(profile: Profile, needs: Needs) {
    const { roots, repository } = needs;
    const real = (paths: readonly string[]): string[] => paths.flatMap((path) => trailOf(path)?.real ?? []);
    this.#needs = needs;
    this.#rules = new Rules(profile, roots);
    this.#clientState = real(needs.clientState);
    const shared = [roots.project, ...(repository ? [repository.top, repository.common] : [])];
    this.#writable = [...shared, ...this.#clientState, ...real(this.#rules.granted("write"))].filter(
      (one) => one !== "/",
    );
  }

  plan(): Layout {
    const searched = this.#show();
    this.#addPrivateFolders();
    this.#restrict(searched);
    const looseLinks = this.#guardHooks();
    const { mounts, links } = this.#mounts.finish();
    if (mounts.length > mostMounts) {
      const problem = `the policy's patterns match ${mounts.length} paths here, and a sandbox can hold ${mostMounts}`;
      throw new LedgerError("sandbox_unavailable", `${problem}. Name their folders in the policy, or make exceptions.`);
    }
    const isWritable = (path: string): boolean => {
      const { real, links: passed } = trailOf(path) ?? { real: path, links: [] };
      return [real, ...passed.map((link) => link.path)].some((one) => this.#mounts.modeAt(one) === "write");
    };
    return { mounts, links, looseLinks, isWritable };
  }

  /** Mounts what the agent is to have, and returns those folders that may hold secrets under any name. */
  #show(): string[] {
    const { roots, repository, essentials, tools, named, clientState } = this.#needs;
    const rules = this.#rules;
    const toRead = (path: string): Mode | undefined => (rules.hides(path) ? undefined : "read");
    const asAllowed = (path: string): Mode | undefined => {
      const mode = rules.judge(path);
      return mode === "write" || (mode === "read" && rules.allowsReading(path)) ? mode : undefined;
    };
    const writes = this.#grant([roots.project, ...rules.granted("write")], asAllowed);
    if (!this.#mounts.shows(roots.project)) {
      const problem = `the policy does not let an agent read ${roots.project}`;
      throw new LedgerError("sandbox_unavailable", `${problem}. Start the run in a project's folder.`);
    }
    this.#grant(clientState, () => "write");
    const mayCommit = this.#mounts.modeAt(roots.project) === "write";
    this.#grant(repository ? [repository.common] : [], (path) =>
      mayCommit && !rules.protects(path) && !rules.hides(path) ? "write" : toRead(path),
    );
    const around = [...named, ...(repository ? [repository.top] : [])].filter((path) => rules.allowsReading(path));
    const reads = this.#grant([...rules.granted("read"), ...around], toRead);
    this.#grant([...systemPaths, ...essentials], () => "read");
    this.#grant(tools, (path) =>
      isInside(roots.userHome, path) ? undefined : this.#mounts.shows(path) ? "read" : toRead(path),
    );

    const folders = [...new Set([...writes, ...reads])].filter((path) => !this.#isClients(path));
    return folders.filter((folder) => !folders.some((other) => other !== folder && isInside(folder, other)));
  }

  /** Mounts paths, and never reduces existing access. It returns the real paths of those that got a mode. */
  #grant(paths: readonly string[], modeOf: (real: string) => Mode | undefined): string[] {
    const mounts = this.#mounts;
    return paths.flatMap((path) => {
      const trail = trailOf(path);
      const mode = trail && this.#canMount(trail) ? modeOf(trail.real) : undefined;
      if (!trail || !mode) return [];
      const { real, links } = trail;
      mounts.addLinks(links);
      if (!mounts.shows(real) || (mode === "write" && mounts.modeAt(real) === "read")) mounts.set(real, mode);
      return [real];
    });
  }

  #addPrivateFolders(): void {
    const { userHome, temporary, project } = this.#needs.roots;
    const mounts = this.#mounts;
    const add = (trail: Trail | undefined, mode: Mode): void => {
      if (!trail || !this.#canMount(trail)) return;
      const present = mounts.modeAt(trail.real);
      mounts.addLinks(trail.links);
      const keeps = present === "write" || (present === "read" && (mode === "empty" || isInside(project, trail.real)));
      if (!keeps) mounts.set(trail.real, mode);
    };
    for (const path of ["/tmp", "/var/tmp"]) add(trailOf(path), "scratch");
    const home = trailOf(userHome);
    add(home, "empty");
    add(trailOf(temporary), "scratch");
    for (const path of homeCaches.map((name) => join(home?.real ?? userHome, name)))
      add(trailOf(path) ?? (mounts.modeAt(path) === "empty" ? { real: path, links: [] } : undefined), "scratch");
  }

  /** Applies the policy's exceptions, such as secret and protected files, inside the mounted folders. */
  #restrict(folders: readonly string[]): void {
    const { roots, repository } = this.#needs;
    const { named, searched } = this.#rules.exceptions();
    const { matches, unlisted } = search(folders, searched, roots.ledgerHome);
    const pinned = new Set(named);
    // A folder is judged before what it holds, which may be an exception.
    for (const path of [...new Set([...named, ...matches, ...boundSockets()])].sort())
      this.#restrictPath(path, folders, pinned.has(path));
    for (const path of unlisted) if (this.#mounts.shows(path)) this.#mounts.set(path, "hidden");
    for (const path of repository ? gitSettings(repository) : []) this.#makeReadOnly(path);
  }

  #restrictPath(path: string, folders: readonly string[], isPinned: boolean): void {
    const mounts = this.#mounts;
    const trail = trailOf(path);
    if (!trail && path.includes("\ufffd") && this.#rules.hides(path)) throw unnameable(path);
    if (!trail || !mounts.shows(trail.real) || isInside(trail.real, this.#needs.roots.ledgerHome)) return;
    const { real, links } = trail;
    const stats = statsOf(real);
    const isSearched = folders.some((folder) => isInside(real, folder));
    // With a link named .env, an agent could otherwise hide the programs that its next run's hooks need.
    if (!this.#canMount(trail) && !(isSearched && stats?.isFile())) return;
    const ofClient = (): Mode => (this.#rules.protects(path) ? "read" : "write");
    const isChannel = stats?.isSocket() || stats?.isFIFO();
    const mode = isChannel ? "hidden" : this.#isClients(real) ? ofClient() : this.#rules.judge(path);
    if (mode === mounts.modeAt(real) || (mode === "write" && (!isSearched || links.length > 0))) return;
    if (isPinned) mounts.pin(real);
    // Git would take the files of an emptied folder for deleted, so in a repository they are hidden one by one.
    const isGits = mode === "hidden" && stats?.isDirectory() && isInside(real, this.#needs.repository?.top ?? "\0");
    const inner = isGits ? pathsIn(real) : undefined;
    mounts.set(real, inner ? "read" : mode);
    for (const one of inner ?? []) this.#restrictPath(one, folders, false);
  }

  #guardHooks(): string[] {
    const { roots, ledgerHomeAsGiven, hookSettings } = this.#needs;
    const mounts = this.#mounts;
    const links = [...(trailOf(ledgerHomeAsGiven)?.links ?? [])];
    const dangling = hookSettings
      .flatMap((path) => [dirname(path), path])
      .filter((path) => !trailOf(path) && statsOf(path)?.isSymbolicLink());
    for (const path of hookSettings) {
      const trail = trailOf(path);
      links.push(...((trail ?? trailOf(dirname(path)))?.links ?? []));
      if (!trail) this.#freeze(dirname(path));
      else if (mounts.shows(trail.real)) this.#makeReadOnly(path);
      else if (statsOf(trail.real)?.isFile() && !this.#rules.hides(trail.real) && this.#isSettings(trail, path))
        mounts.set(trail.real, "read");
    }
    mounts.addLinks(links);
    mounts.set(roots.ledgerHome, "hidden");
    mounts.pin(roots.ledgerHome);
    const isLoose = (path: string): boolean =>
      mounts.modeAt(path) === "write" || ["/tmp", "/var/tmp"].includes(dirname(path));
    return [...new Set([...links.map(({ path }) => path).filter(isLoose), ...dangling])];
  }

  /** A link that an agent may have left counts only if it leads to a file of the same name, as those to dotfiles do. */
  #isSettings(trail: Trail, path: string): boolean {
    const isAlike = trail.real.endsWith(path.slice(path.lastIndexOf("/")));
    return (
      this.#canMount(trail) || (isAlike && this.#canMount({ ...trail, links: [] }) && this.#rules.allowsReading(path))
    );
  }

  /** Nothing can be added to the folder. What it holds stays as it is. */
  #freeze(folder: string): void {
    const real = trailOf(folder)?.real;
    if (real === undefined || this.#mounts.modeAt(real) !== "write") return;
    const open = (pathsIn(real) ?? []).filter(
      (one) => this.#mounts.modeAt(one) === "write" && trailOf(one)?.real === one,
    );
    this.#makeReadOnly(real);
    for (const path of open) this.#mounts.set(path, "write");
  }

  #makeReadOnly(path: string): void {
    const real = trailOf(path)?.real;
    if (real === undefined || !this.#mounts.shows(real)) return;
    this.#mounts.pin(real);
    if (this.#mounts.modeAt(real) === "write") this.#mounts.set(real, "read");
  }

  /** Whether a path is part of the client's own state. A project inside the client's folder is not. */
  #isClients(real: string): boolean {
    const { project } = this.#needs.roots;
    return this.#clientState.some(
      (state) => isInside(real, state) && !(isInside(project, state) && isInside(real, project)),
    );
  }

  /** Whether a path is safe to mount. One that passes through a link that an earlier run could have made is not. */
  #canMount({ real, links }: Trail): boolean {
    const isReserved =
      real === "/" || [...kernelFolders, this.#needs.roots.ledgerHome].some((one) => isInside(real, one));
    return !isReserved && !links.some(({ path }) => this.#writable.some((folder) => isInside(path, folder)));
  }
}

function unnameable(path: string): LedgerError {
  const problem = `${JSON.stringify(path)} is secret, and cannot be hidden because its name is not valid UTF-8`;
  return new LedgerError("sandbox_unavailable", `${problem}. Rename it, or the folder that it is in.`);
}
