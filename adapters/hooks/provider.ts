import type { HookDialect } from "../../ingest/edge/hooks/provider.js";
import type { ToolTable } from "./tools.js";

/** A settings file's values. They are empty if it is absent or cannot be parsed. */
export interface Layer {
  readonly path: string;
  readonly values: Record<string, unknown>;
}

export interface Surroundings {
  /** The project's root, or the current folder for a hook that serves every project. */
  readonly root: string;
  /** The install's id, which each of its commands holds. */
  readonly id: string | undefined;
  readonly env: NodeJS.ProcessEnv;
  /** `text` stands in for the file's own. */
  layer(path: string, text?: string): Layer;
}

export type JsonType = "object" | "array" | "string" | "boolean" | "number";

/** One coding agent: how it speaks to hooks, and how they are installed in it. */
export interface HookProvider extends HookDialect {
  readonly title: string;
  readonly tools: ToolTable;
  /** The events that get a handler. */
  readonly events: readonly string[];
  userSettings(env: NodeJS.ProcessEnv): string;
  /** The folder of an administrator's drop-in settings, if the client has one. */
  readonly dropIns?: string;
  /** It loads a project's settings from a subfolder too. */
  readonly loadsFromSubfolders: boolean;
  /** In a linked git worktree, it loads the main checkout's settings too. */
  readonly loadsFromMainCheckout?: boolean;
  readonly acceptsComments: boolean;
  readonly acceptsBom: boolean;
  /** The only top-level keys that it accepts, if it is that strict. */
  readonly onlyKeys?: readonly string[];
  /** Keys, as dotted paths, whose wrong type makes it drop the file's hooks. */
  readonly keyTypes: Readonly<Record<string, JsonType>>;
  /** A variable that holds the folder in which it was started. */
  readonly startVariable?: string;
  /** The longest timeout that it honours, if it has a limit. A call waits for its approval only well within that. */
  readonly longestTimeoutSeconds?: number;
  /** One entry of an event's `hooks`. */
  handler(command: string, timeoutSeconds: number): Record<string, unknown>;
  /** Each setting that keeps the hook from running, with where it is. */
  offSwitches(surroundings: Surroundings): string[];
  /** Sentences on how it can act without its hook, where nothing of ours can prevent that. */
  readonly bypasses: readonly string[];
  /** What the user must still do, or know, after installing. */
  readonly advice: string;
}
