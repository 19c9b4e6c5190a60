// One call that may write, from its request to its end, in each tree that it may reach.
import { posix } from "node:path";
import type { Event } from "../../../proto/event.js";
import { makesCommits } from "../details/describe.js";
import type { ToolCall } from "../gate/gate.js";
import type { Roots } from "../gate/places.js";
import type { ToolUse } from "../hooks/provider.js";
import type { Found, Notes } from "./notes.js";
import { namedBy, protectedAmong } from "./protected-files.js";
import { type Placed, realPathOf, type Trees } from "./trees.js";
import type { Ending, Findings, Window } from "./working-tree.js";

export interface Surroundings {
  readonly trees: Trees;
  readonly roots: Omit<Roots, "project">;
  protectedPatterns(): Promise<readonly string[]>;
}

/** Notes that will come, and what to do if the hook cannot wait for them. */
export interface Pending {
  readonly notes: Promise<Event[]>;
  overdue(): Event[];
}

/** Claude Code saves a person's "don't ask again" here, while the call that it asked about is open. */
const savedAnswers = "/.claude/settings.local.json";

export class ObservedCall {
  readonly startedAt = Date.now();
  readonly sessionId: string | undefined;
  readonly isSubagents: boolean;
  personAsked = false;
  readonly #call: ToolCall;
  readonly #commands: readonly string[];
  readonly #surroundings: Surroundings;
  readonly #windows: readonly (Placed & { readonly window: Window })[];
  #hasStarted = false;

  constructor(use: ToolUse, call: ToolCall, surroundings: Surroundings) {
    const { cwd, projectRoot, writes, shell, mcp, actionClass } = call;
    this.sessionId = call.sessionId;
    this.isSubagents = use.subagent !== undefined;
    this.#call = call;
    this.#commands = use.commands;
    this.#surroundings = surroundings;
    const isNamed = namedBy(call, surroundings.roots.userHome);
    const isFileTool = shell === undefined && !mcp && actionClass !== "unclassified" && writes.length > 0;
    const folders = writes.slice(0, 64).map((path) => posix.dirname(posix.resolve(cwd, path)));
    this.#windows = surroundings.trees.around(projectRoot, [cwd, ...folders]).map((placed) => {
      const names = (path: string): boolean => isNamed(`${placed.realRoot}/${path}`);
      const usesStash = use.commands.includes("git stash");
      return { ...placed, window: { names, reaches: isFileTool ? names : () => true, usesStash } };
    });
  }

  get isInRepository(): boolean {
    return this.#windows.length > 0;
  }

  start(notes: Notes): Pending[] {
    this.#hasStarted = true;
    return this.#windows.map(({ tree, root, window }) => ({
      notes: tree.open(window).then((found) => notes.of({ ...found, root, unnamed: [] }, false)),
      overdue() {
        Object.assign(window, { releasedAt: Date.now(), fault: "timeout" });
        return [];
      },
    }));
  }

  end(notes: Notes, ending: Ending): Pending[] {
    const hasRun = ending !== "never_ran";
    return this.#windows.map((placed) => {
      const { tree, window } = placed;
      if (!this.#hasStarted) window.fault = "start_unseen";
      const noted = async (findings: Findings): Promise<Event[]> => [
        ...(await notes.of(await this.#found(placed, findings), hasRun || this.personAsked)),
        ...(hasRun && window.fault ? notes.gap(window.fault) : []),
      ];
      return {
        notes: tree.close(window, ending).then(noted),
        overdue() {
          window.endedAt = Date.now();
          return hasRun ? notes.gap("timeout") : [];
        },
      };
    });
  }

  forget(): void {
    for (const { tree, window } of this.#windows) tree.forget(window);
  }

  async #found({ root, realRoot }: Placed, { changes: all, commits }: Findings): Promise<Found> {
    const { roots, protectedPatterns } = this.#surroundings;
    const { projectRoot, clientFolders = roots.clientFolders } = this.#call;
    // A push, a new remote and a new branch all change git's configuration.
    const runsGit = this.#commands.some(
      (name) => /^(git|gh) /.test(name) && !/^git (status|diff|log|show)$/.test(name),
    );
    const changes = all.filter(({ path, by }) => path !== ".git/config" || (by !== "outside" && !runsGit));
    const suspects = changes
      .filter(({ by, isNamed, unsure }) => by !== "outside" && !isNamed && !unsure)
      .map(({ path }) => `${realRoot}/${path}`)
      .filter((path) => !this.personAsked || !path.endsWith(savedAnswers));
    const project = realPathOf(projectRoot) ?? projectRoot;
    const unnamed =
      suspects.length === 0
        ? []
        : protectedAmong(suspects, await protectedPatterns(), { ...roots, project, clientFolders });
    // The details of a call that runs `git commit` have that commit already.
    const isAnnounced = makesCommits({ commands: this.#commands });
    return {
      root,
      changes,
      commits: isAnnounced ? [] : commits,
      unnamed: unnamed.map((path) => root + path.slice(realRoot.length)),
    };
  }
}
