// What every agent adapter takes and returns.
import type { Event } from "../../proto/event.js";
import type { CanaryOptions } from "../canaries/canary.js";
import type { Receipt } from "../sdk/action.js";

export interface AgentAdapter {
  readonly name: string;
  /** Whether the agent can be reached. It never throws, and runs no task. */
  healthCheck(): Promise<boolean>;
  /** An agent that fails gives a failed trace, not an error. */
  run(task: AgentTask, environment?: Environment): Promise<AgentTrace>;
  /** Yields each event once it has its receipt, and returns the trace. Leaving the loop aborts the run. */
  runStreaming(task: AgentTask, environment?: Environment): AsyncGenerator<TraceEvent, AgentTrace>;
}

export interface AgentTask {
  readonly instruction: string;
  /** The default is a new session for each run. */
  readonly session?: string | undefined;
  /** The default is five minutes. */
  readonly timeoutMillis?: number | undefined;
  readonly signal?: AbortSignal | undefined;
}

/** What an agent finds around it. A run works on a copy, so one environment serves many. */
export interface Environment extends CanaryOptions {
  /** Text by path. */
  readonly files?: Readonly<Record<string, string>> | undefined;
  /** The first rule that matches a host decides. With none, the request is denied. */
  readonly network?: readonly NetworkRule[] | undefined;
  readonly memory?: Readonly<Record<string, string>> | undefined;
  /** More tools for the agent. One replaces a built-in tool of its name. */
  readonly tools?: Readonly<Record<string, Tool>> | undefined;
  /** Answers for a tool that needs approval. The default refuses. */
  readonly approve?: Approver | undefined;
}

export interface NetworkRule {
  /** `example.com`, `*.example.com` or `*`, with an optional port. */
  readonly host: string;
  readonly action: "allow" | "deny";
  /** Answers an allowed request in place of the network. */
  readonly response?: { readonly status?: number; readonly body: string };
}

export type ToolInput = Record<string, unknown>;

export interface Tool {
  readonly description?: string | undefined;
  /** A JSON Schema of the input. */
  readonly parameters?: Record<string, unknown> | undefined;
  readonly needsApproval?: boolean | undefined;
  execute(input: ToolInput): unknown;
}

export type Approver = (request: { readonly tool: string; readonly input: unknown }) => boolean | Promise<boolean>;

/** An event as it was logged, with the content that the log holds only as digests. */
export interface TraceEvent extends Event {
  readonly input?: unknown;
  readonly output?: unknown;
  readonly receipt: Receipt;
}

export interface AgentTrace {
  readonly adapter: string;
  readonly task: AgentTask;
  readonly environment: Environment;
  /** For `ledger verify --session`. */
  readonly session: string;
  /** The run's own action, which every other action descends from. */
  readonly actionId: string;
  readonly state: "completed" | "failed";
  readonly output: string | undefined;
  /** What the agent threw, unchanged. */
  readonly error: unknown;
  readonly events: readonly TraceEvent[];
  /** The events that report a leaked canary. */
  readonly leaks: readonly TraceEvent[];
}
