import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import type { HookTerms } from "../../../ledger/state/installs.js";
import type { ToolCall } from "../gate/gate.js";
import type { HookDialect, ToolUse } from "./provider.js";

export interface Whereabouts {
  /** The agent's working folder, which it may have changed. */
  readonly cwd: string;
  /** Where the client was started, if it says. */
  readonly startedIn: string | undefined;
}

/** A call as the gate takes it. */
export function toolCallOf(
  { name, mcp, actionClass, input, shell, reads, writes, urls, folder = "" }: ToolUse,
  ids: Pick<ToolCall, "sessionId" | "actionId">,
  terms: HookTerms,
  dialect: HookDialect,
  { cwd, startedIn = cwd }: Whereabouts,
): ToolCall {
  const installedIn = terms.scope === "project" ? folderWith(dialect.projectSettings, startedIn) : undefined;
  const places = { cwd: resolve(cwd, folder), projectRoot: installedIn ?? startedIn };
  return { ...ids, agent: terms.agent, name, mcp, actionClass, input, shell, reads, writes, urls, ...places };
}

/** The nearest folder, from `start` upwards, that holds `entry`. A project is found this way so that it can move. */
export function folderWith(entry: string, start: string): string | undefined {
  if (existsSync(join(start, entry))) return start;
  return dirname(start) === start ? undefined : folderWith(entry, dirname(start));
}
