// What the hook service needs from a provider: its payloads in neutral terms, and its dialect of reply.
import type { HookProviderId } from "../../../ledger/state/installs.js";
import type { GateAnswer, ProviderControls, ToolCall } from "../gate/gate.js";

/** A tool call as a payload gives it. It holds content, so it lives in memory only. */
export interface ToolUse
  extends Pick<
    ToolCall,
    "name" | "mcp" | "actionClass" | "input" | "shell" | "hasTerminal" | "reads" | "writes" | "urls"
  > {
  readonly callId?: string | undefined;
  readonly subagent?: string | undefined;
  /** Tells apart several subagents of the same type. */
  readonly subagentId?: string | undefined;
  readonly commands: readonly string[];
  /** Where it runs, if not in the agent's working folder. It may be relative to that. */
  readonly folder?: string | undefined;
  /** The input lacks the command, path or URL that this tool always has, so the gate cannot judge the call. */
  readonly isUnreadable: boolean;
}

export interface Outcome {
  readonly phase: "completed" | "failed" | "unknown";
  readonly cause?: string | undefined;
  readonly exitCode?: number | undefined;
  readonly durationMs?: number | undefined;
}

export type ClientEvent =
  | { readonly type: "request"; readonly use: ToolUse }
  /** The tool's own result, and the id of the subagent that it started. */
  | {
      readonly type: "result";
      readonly use: ToolUse;
      readonly outcome: Outcome;
      readonly output: unknown;
      readonly launchedId?: string | undefined;
    }
  /** The call is over. `outcome` counts only if no other hook saw the call at all. */
  | { readonly type: "over"; readonly use: ToolUse; readonly outcome: Outcome; readonly output: unknown }
  /** A permission prompt, for a call to one of these tools. It has no call id, so `subject` helps to find it. */
  | { readonly type: "prompt"; readonly names: readonly string[] | undefined; readonly subject: unknown }
  /** A person's prompt to the agent. */
  | { readonly type: "prompted"; readonly text: string }
  /** `resumed` is for a conversation that has a past, such as a fork. */
  | { readonly type: "session_started"; readonly resumed?: boolean }
  | { readonly type: "turn_ended" | "session_ended" }
  /** A part of the payload that could not be read, beside the parts that could. */
  | { readonly type: "unreadable" };

/** The fields that every payload has, whatever its event. */
export interface Envelope {
  readonly event: string | undefined;
  /** The client's own id for the session. */
  readonly session: string | undefined;
  readonly cwd: string | undefined;
  /** The path of the session's transcript. */
  readonly transcript?: string | undefined;
  /** For a client that writes no transcript file: the lines that such a file would have gained. */
  readonly transcriptLines?: readonly Record<string, unknown>[] | undefined;
}

/** Where a payload says that its session's transcript is. The path is a detail, so it is never stored in the clear. */
export interface Transcript {
  readonly path: string;
  /** Lines that came in the payload instead of a file. The path is then empty. */
  readonly lines?: Envelope["transcriptLines"];
  /** The client's own id for the session. */
  readonly session: string;
}

export type Reply = Pick<GateAnswer, "ruling" | "message" | "nativeAllow">;

export interface HookDialect {
  readonly id: HookProviderId;
  envelope(payload: Record<string, unknown>): Envelope;
  /** Other clients that run the hooks in this one's settings. */
  readonly guests?: readonly HookDialect[];
  /** Whether a payload that came through another client's hook is this one's. */
  recognises?(payload: Record<string, unknown>): boolean;
  /** Each payload has a time or an id of its own, so the same bytes again are never a new call. */
  readonly stampsPayloads?: boolean;
  /** Returns undefined for an unknown event, or for a known one that lacks a required field. */
  read(payload: Record<string, unknown>): readonly ClientEvent[] | undefined;
  /** The exact text for the client. An empty one means no objection. */
  reply(answer: Reply): string;
  readonly controls: ProviderControls;
  /** The longest timeout that it honours, if it has a limit. A call waits for its approval only well within that. */
  readonly longestTimeoutSeconds?: number;
  /** Every provider runs this event's hook before a tool, and obeys its reply. */
  readonly gateEvent: string;
  /** The project's settings file, relative to its root. */
  readonly projectSettings: string;
  /** The files and folders that hold its hooks or can turn them off, as a policy's path patterns. */
  readonly settingsFiles: readonly string[];
  /** Works out the client's settings folder and starting folder from the path of a session's transcript. */
  sessionAt?(transcript: string): Pick<ToolCall, "clientFolders"> & { startedIn?(): string | undefined };
}
