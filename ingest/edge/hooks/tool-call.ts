import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { HookTerms } from "../../../ledger/state/installs.js";
import type { ToolCall } from "../gate/gate.js";
import type { Call } from "../gate/judge.js";
import type { HookDialect, ToolUse } from "./provider.js";

export interface Whereabouts {
  /** The agent's working folder, which it may have changed. */
  readonly cwd: string;
  /** Where the client was started, if it says. */
  readonly startedIn: string | undefined;
  readonly transcript?: string | undefined;
}

/** The project root for a call whose project is unknown. No file lies inside it. */
const nowhere = "/dev/null";

/** A call as the gate takes it. */
export function toolCallOf(
  use: ToolUse,
  ids: Pick<ToolCall, "sessionId" | "actionId">,
  terms: HookTerms,
  dialect: HookDialect,
  whereabouts: Whereabouts,
): ToolCall {
  const { cwd, transcript } = whereabouts;
  const session = transcript === undefined ? undefined : dialect.sessionAt?.(transcript);
  const projectRoot = projectRootOf(terms, dialect, whereabouts);
  return {
    ...ids,
    input: use.input,
    ...callOf(use, terms.agent, cwd, projectRoot),
    clientFolders: session?.clientFolders,
  };
}

export function projectRootOf(
  terms: HookTerms,
  dialect: HookDialect,
  { cwd, startedIn, transcript }: Whereabouts,
): string {
  const start = startedIn ?? (transcript === undefined ? undefined : dialect.sessionAt?.(transcript).startedIn?.());
  return projectOf(terms, dialect, start, cwd);
}

/** The parts of a tool's use that the policy judges. */
export function callOf(
  { name, mcp, actionClass, shell, hasTerminal, reads, writes, urls, folder = "" }: ToolUse,
  agent: string,
  cwd: string,
  projectRoot: string,
): Call {
  return {
    agent,
    name,
    mcp,
    actionClass,
    shell,
    hasTerminal,
    reads,
    writes,
    urls,
    cwd: resolve(cwd, folder),
    projectRoot,
  };
}

/**
 * Finds the project: the folder where the hook was installed or the session began. `cwd` alone cannot be trusted,
 * because the model can change it.
 */
function projectOf(
  { scope, id }: HookTerms,
  { projectSettings }: HookDialect,
  start: string | undefined,
  cwd: string,
): string {
  if (scope !== "project") return start ?? cwd;
  const holdsHook = (folder: string): boolean => {
    const path = join(folder, projectSettings);
    return statSync(path, { throwIfNoEntry: false })?.isFile() === true && readFileSync(path, "utf8").includes(id);
  };
  const installedAbove = (from: string | undefined): string | undefined => {
    const folder = from && folderWith(projectSettings, from);
    if (!folder || holdsHook(folder)) return folder;
    return dirname(folder) === folder ? undefined : installedAbove(dirname(folder));
  };
  // In a linked worktree the hook is the main checkout's, and the project is the worktree.
  return installedAbove(start ?? cwd) ?? start ?? nowhere;
}

/** The nearest folder, from `start` upwards, that holds `entry`. A project is found this way so that it can move. */
export function folderWith(entry: string, start: string): string | undefined {
  if (existsSync(join(start, entry))) return start;
  return dirname(start) === start ? undefined : folderWith(entry, dirname(start));
}
