// One working tree, and the calls that are open in it. It is scanned as each call starts and ends. A difference between
// two scans is attributed to the calls that were open between them, if there were any.
import type { FileChange } from "../../../ledger/commits/change.js";
import { GitError, textOfName } from "../../../ledger/commits/git.js";
import type { ObservationFault } from "../../../ledger/commits/unobserved.js";
import type { Commit } from "../../../ledger/details/format.js";
import { History, type Mark } from "./history.js";
import { changeLimits } from "./limits.js";
import { RepositoryReader } from "./repository-reader.js";
import { type Difference, Snapshot } from "./snapshot.js";

/** The period during which one call is open in one tree. */
export interface Window {
  /** Whether the call could change a file, by its path from the top. A tool that edits one file changes no other. */
  reaches(path: string): boolean;
  /** Whether the call says that it changes a file. */
  names(path: string): boolean;
  readonly usesStash: boolean;
  /** When the hook stopped waiting for the scan at its start, or at its end. The files' own times then decide. */
  releasedAt?: number;
  endedAt?: number;
  fault?: ObservationFault;
}

/** A change, with whether any call that shares it named the file. */
export type Observed = FileChange & { readonly isNamed: boolean };

export interface Findings {
  readonly changes: readonly Observed[];
  readonly commits: readonly Commit[];
}

/** A call is `unsure` if it never reported a result, so that it may or may not have run. */
export type Ending = "ran" | "unsure" | "never_ran";

type Held = Difference & { readonly shared: boolean; readonly isNamed: boolean };

interface Open {
  /** Where the history stood, once the scan at its start is over. */
  mark?: Mark | undefined;
  hasStarted: boolean;
  /** The call's start was not seen, so the changes attributed to it may be older than it. */
  isUnsure: boolean;
  readonly held: Map<string, Held>;
}

export class WorkingTree {
  readonly #root: string;
  readonly #scratch: string;
  readonly #watched: () => Promise<readonly string[]>;
  readonly #windows = new Map<Window, Open>();
  #parts: { readonly snapshot: Snapshot; readonly history: History } | undefined;
  #turn: Promise<unknown> = Promise.resolve();
  #waiting = 0;
  #rest: { readonly millis: number; readonly until: number; readonly fault: ObservationFault } | undefined;

  /** `watched` gives the files to look at even if git ignores them. */
  constructor(root: string, scratch: string, watched: () => Promise<readonly string[]>) {
    this.#root = root;
    this.#scratch = scratch;
    this.#watched = watched;
  }

  get bytes(): number {
    return this.#parts?.snapshot.bytes ?? 0;
  }

  get isIdle(): boolean {
    return this.#windows.size === 0 && this.#waiting === 0;
  }

  /** Takes the first scan, which is the slow one, ahead of the first call. */
  warm(): void {
    if (!this.#parts && this.#waiting === 0) void this.#inTurn(() => this.#scan());
  }

  /** Gives what changed before the call. A window that was open already starts over. */
  open(window: Window): Promise<Findings> {
    const earlier = [...(this.#windows.get(window)?.held.values() ?? [])].filter(({ shared }) => !shared);
    const open: Open = { hasStarted: false, isUnsure: false, held: new Map() };
    this.#windows.set(window, open);
    return this.#inTurn(async () => {
      const { outside, fault } = await this.#scan();
      Object.assign(open, { hasStarted: true, isUnsure: fault !== undefined, mark: this.#parts?.history.mark() });
      if (fault) window.fault = fault;
      return { changes: outsideChanges([...earlier, ...outside]), commits: [] };
    });
  }

  /** Returns the changes made during the call, its own and others'. A call that never ran has none of its own. */
  close(window: Window, ending: Ending): Promise<Findings> {
    const open = this.#windows.get(window) ?? { hasStarted: true, isUnsure: true, held: new Map<string, Held>() };
    this.#windows.set(window, open);
    return this.#inTurn(async () => {
      const { outside, fault } = await this.#scan();
      this.#windows.delete(window);
      if (fault) window.fault ??= fault;
      const held = [...open.held.values()];
      if (ending === "never_ran")
        return { changes: outsideChanges([...held.filter(({ shared }) => !shared), ...outside]), commits: [] };
      const own = await this.#findingsOf(window, open, open.isUnsure || ending === "unsure");
      return { ...own, changes: [...own.changes, ...outsideChanges(outside)] };
    });
  }

  forget(window: Window): void {
    this.#windows.delete(window);
  }

  async #findingsOf({ usesStash }: Window, { mark, held }: Open, unsure: boolean): Promise<Findings> {
    const history = this.#parts?.history;
    const moves = (mark && history?.movesSince(mark)) ?? [];
    const commits = moves.flatMap(({ to: id, subject }) => (subject === undefined || unsure ? [] : { id, subject }));
    if (!history || held.size === 0) return { changes: [], commits };
    const all = [...held.values()];
    const [anchors, taken] = await Promise.all([
      history.anchors(moves),
      history.takenFromCommits(all, moves, usesStash ? mark?.stash : undefined),
    ]);
    const changes = all.map(
      (one): Observed => ({
        ...changeOf(one, anchors),
        by: taken.has(one.name) ? "git" : "call",
        shared: one.shared,
        unsure,
        isNamed: one.isNamed,
      }),
    );
    return { changes, commits };
  }

  /** Scans the tree, and attributes each difference to the open calls that could have made it. It returns the rest. */
  async #scan(): Promise<{ outside: Difference[]; fault?: ObservationFault }> {
    if (this.#rest && Date.now() < this.#rest.until) return { outside: [], fault: this.#rest.fault };
    if (this.#waiting > changeLimits.waitingScans) return { outside: [], fault: "timeout" };
    try {
      if (!this.#parts) {
        const reader = await RepositoryReader.open(this.#root, this.#scratch);
        this.#parts = { snapshot: new Snapshot(reader), history: new History(reader) };
      }
      const differences = await this.#parts.snapshot.advance(await this.#watched());
      this.#rest = undefined;
      return { outside: differences.filter((difference) => !this.#handOut(difference)) };
    } catch (error) {
      const fault = error instanceof GitError ? error.fault : "git_failed";
      if (fault === "timeout" || fault === "too_many") {
        const { restMillis, longestRestMillis } = changeLimits;
        const millis = this.#rest ? Math.min(2 * this.#rest.millis, longestRestMillis) : restMillis;
        this.#rest = { millis, until: Date.now() + millis, fault };
      }
      if (fault === "git_failed") this.#startOver();
      return { outside: [], fault };
    }
  }

  /**
   * Forgets the last scan, because the repository may have been replaced. The open calls then have nothing to compare
   * with.
   */
  #startOver(): void {
    this.#parts = undefined;
    for (const [window, { hasStarted }] of this.#windows) if (hasStarted) window.fault ??= "git_failed";
  }

  #handOut(difference: Difference): boolean {
    const { name, changedAt, after } = difference;
    const path = textOfName(name);
    const takers = [...this.#windows].filter(([window, { hasStarted }]) => {
      const { releasedAt = Number.POSITIVE_INFINITY, endedAt = Number.POSITIVE_INFINITY } = window;
      return (hasStarted || (changedAt ?? 0) >= releasedAt) && (changedAt ?? 0) <= endedAt && window.reaches(path);
    });
    const isNamed = takers.some(([window]) => window.names(path));
    for (const [, { held }] of takers) {
      const earlier = held.get(name);
      const { before, staged } = earlier ?? difference;
      const flags = {
        shared: takers.length > 1 || earlier?.shared === true,
        isNamed: isNamed && earlier?.isNamed !== false,
      };
      if (earlier && before?.id === after?.id && before?.mode === after?.mode) held.delete(name);
      else if (earlier || held.size < changeLimits.looseFiles)
        held.set(name, { ...difference, before, staged, ...flags });
    }
    return takers.length > 0;
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    this.#waiting += 1;
    const done = this.#turn.then(work).finally(() => {
      this.#waiting -= 1;
    });
    this.#turn = done.catch(() => {});
    return done;
  }
}

function changeOf({ name, before, after, staged }: Difference, anchors: readonly string[]): Omit<FileChange, "by"> {
  return { path: textOfName(name), before: before?.id, after: after?.id, alike: after?.alike, staged, anchors };
}

function outsideChanges(differences: readonly Difference[]): Observed[] {
  return differences.map((one) => ({ ...changeOf(one, []), by: "outside", isNamed: false }));
}
