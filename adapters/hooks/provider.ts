// All that the rest of the program knows of a coding agent. Each client's folder has one such declaration.
import type { HookDialect } from "../../ingest/edge/hooks/provider.js";
import type { TranscriptDialect } from "../../ingest/edge/transcripts/facts.js";
import type { Layout } from "./layouts/layout.js";
import type { ToolTable } from "./tools.js";

/** A settings file's values. They are empty if it is absent or cannot be parsed. */
export interface Layer {
  readonly path: string;
  readonly values: Record<string, unknown>;
}

export interface Surroundings {
  /** The project's root, or the current folder for a hook that serves every project. */
  readonly root: string;
  /** The file that the hook is in. */
  readonly path: string;
  /** The install's id, which each of its commands holds. */
  readonly id: string | undefined;
  readonly env: NodeJS.ProcessEnv;
  /** Reads a settings file. If `text` is given, it is parsed instead of the file's contents. */
  layer(path: string, text?: string): Layer;
}

/** What one event's entry in the settings must run. */
export interface HandlerOrder {
  readonly event: string;
  /** Shell text. It takes the payload on its standard input. */
  readonly command: string;
  readonly timeoutSeconds: number;
  /** The client must obey its answer. */
  readonly isGated: boolean;
  /** For a plugin, which tries the socket itself before it runs the command. `lease` is a file that holds a header. */
  readonly direct: { readonly socket: string; readonly route: string; readonly lease: string };
}

/** A fixed reply that lets the client go on. */
export interface Assent {
  readonly text: string;
  /** The reply is printed only when this environment variable is set. */
  readonly onlyIfSet?: string;
}

/** One coding agent: how it speaks to hooks, and how they are installed in it. */
export interface HookProvider extends HookDialect {
  readonly title: string;
  /** The release that the conformance suite runs. Null for a client that is known only from its documentation. */
  readonly testedWith: string | null;
  /** Its commands. Any of them on the PATH shows that it is installed. */
  readonly programs: readonly [string, ...string[]];
  /** The client's settings folder. For an editor's extension, it is the only sign that the client is installed. */
  folder(env: NodeJS.ProcessEnv): string;
  /** The variables that move its folders. */
  readonly variables: readonly string[];
  readonly tools: ToolTable;
  readonly transcripts?: TranscriptDialect;

  /** The events that get a handler. */
  readonly events: readonly string[];
  readonly layout: Layout;
  userSettings(env: NodeJS.ProcessEnv): string;
  /** The folder of an administrator's drop-in settings, if the client has one. */
  readonly dropIns?: string;
  /** It loads a project's settings from a subfolder too. */
  readonly loadsFromSubfolders: boolean;
  /** In a linked git worktree, it loads the main checkout's settings too. */
  readonly loadsFromMainCheckout?: boolean;
  /** A variable that holds the folder in which it was started. */
  readonly startVariable?: string;
  /** One event's entry in the settings. */
  handler(order: HandlerOrder): Record<string, unknown>;
  /** What an observing hook prints for an event, if the client could take silence for an objection. */
  assent?(event: string): Assent | undefined;

  /** Each setting that keeps the hook from running, with where it is. */
  offSwitches(surroundings: Surroundings): string[];
  /** Sentences for the user, on ways in which the client can act without its hook and that we cannot prevent. */
  readonly bypasses: readonly string[];
  /** What the user must still do, or know, after installing. */
  readonly advice: string;
  /** The advice also applies to a hook that serves every project, so `ledger setup` prints it. */
  readonly needsAttention?: boolean;
}
