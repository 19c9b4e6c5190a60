// The interface between hooks and the gate. A hook describes a call in neutral terms, and the gate rules on it.
import type { ActionClass, Event, Ruling } from "../../../proto/event.js";

/** The longest that a call may wait for its approval. A hook that can wait has a client's timeout well past this. */
export const longestWaitSeconds = 12 * 3600;

/** A tool call with its raw input. It lives in memory only, and is never logged or spooled. */
export interface ToolCall {
  readonly agent: string;
  /** On a joined machine, the pseudonym of its person. */
  readonly person?: string | undefined;
  readonly sessionId: string | undefined;
  readonly actionId: string;
  /** As the provider names it, such as "Bash" or "mcp__docs__search". */
  readonly name: string;
  readonly mcp?: { readonly server: string; readonly tool: string } | undefined;
  readonly actionClass: ActionClass;
  readonly input: unknown;
  /** The folder that the call runs in, and the root of the project whose hook saw it. */
  readonly cwd: string;
  readonly projectRoot: string;
  /** The command line of a shell tool. */
  readonly shell?: string | undefined;
  /** The client can later type into the command's terminal, and no hook sees that. */
  readonly hasTerminal?: boolean | undefined;
  /** Folders that this client uses in place of the usual ones, such as `{ ".claude": "/work/claude" }`. */
  readonly clientFolders?: Readonly<Record<string, string>> | undefined;
  /** The paths and URLs that any other tool names. A path may be relative to `cwd`. */
  readonly reads: readonly string[];
  readonly writes: readonly string[];
  readonly urls: readonly string[];
}

/** The rulings that a client supports. The gate turns any other into a denial, and says so in the reasons. */
export interface ProviderControls {
  readonly ask: boolean;
  readonly steer: boolean;
}

/** Given for a call whose hook can wait for an approval, or has been waiting for one. */
export interface Patience {
  /** How much longer the hook can wait. */
  readonly seconds: number;
  /** When the gate first held this call, in milliseconds since 1970. */
  readonly heldSince?: number | undefined;
}

export interface GateAnswer {
  readonly ruling: Ruling;
  /** For the log. The hook adds the digest of its exact reply. */
  readonly decision: NonNullable<Event["decision"]>;
  /** For the model or the person: why, and what to do instead. It is bounded, and quotes no input. */
  readonly message: string;
  /** A rule has opted in to the provider's own allow, which skips the user's prompt. */
  readonly nativeAllow: boolean;
  /**
   * Set while the call waits for an approval and the client gets no answer. It resolves within seconds, when the caller
   * should ask again.
   */
  readonly held?: (() => Promise<void>) | undefined;
}

export interface Gate {
  /** A fault inside the gate is a denial, never an exception. */
  decide(call: ToolCall, controls: ProviderControls, patience?: Patience): Promise<GateAnswer>;
  /** What the policy and the freezes say of a call. It spends no budget and asks for no approval. */
  foresee(call: ToolCall, controls: ProviderControls): Promise<GateAnswer>;
}
