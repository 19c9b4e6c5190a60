// What a coding agent's transcript says, in no client's terms. adapters/hooks/*/transcript.ts implements it.
import type { HookProviderId } from "../../../ledger/state/installs.js";
import type { Pricer, Reply, Tokens, VendorName } from "../gateway/vendor.js";
import type { Outcome, ToolUse } from "../hooks/provider.js";

interface Said {
  /** The raw id of the session in which it happened. A fork's copy of a line may name the session that it came from. */
  readonly session: string;
  readonly timeMicros: number | undefined;
  /** The line's own id, which a copy of the line keeps. */
  readonly lineId: string | undefined;
}

interface Placed {
  readonly cwd: string | undefined;
  readonly branch?: string | undefined;
}

export interface PromptFact extends Said, Placed {
  readonly type: "prompt";
  readonly text: string;
}

export interface CallFact extends Said, Placed {
  readonly type: "call";
  /** The key by which the call's result refers to it. */
  readonly key: unknown;
  readonly use: ToolUse;
}

export interface ResultFact extends Pick<Said, "timeMicros"> {
  readonly type: "result";
  readonly key: unknown;
  readonly outcome: Outcome;
  readonly output: unknown;
  readonly launchedId?: string | undefined;
  /** The client refused the call before its hooks were due. */
  readonly isUnhooked?: boolean | undefined;
}

/** How work that a call started in the background has ended. */
export interface EndingFact extends Pick<Said, "session" | "timeMicros"> {
  readonly type: "ending";
  /** The call's id or, where hooks give none, its `key`. */
  readonly callId: string;
  readonly outcome: Outcome;
}

export interface ReplyFact extends Said {
  readonly type: "reply";
  readonly startMicros: number | undefined;
  /** If it is not the client's usual one. */
  readonly vendor?: VendorName;
  readonly reply: Reply;
}

/** The client's own running totals, by model. They include calls that its transcript does not list. */
export interface TotalsFact extends Pick<Said, "session" | "timeMicros"> {
  readonly type: "totals";
  readonly tokens: ReadonlyMap<string, Tokens>;
}

export type Fact =
  PromptFact | CallFact | ResultFact | EndingFact | ReplyFact | TotalsFact | { readonly type: "nameless_call" };

export interface TranscriptLine {
  readonly number: number;
  readonly text: string | undefined;
}

/** Reads one file, line by line. */
export interface TranscriptParser {
  read(line: Record<string, unknown>): Fact[];
  /** Returns the facts held back so far. Unless `isOver`, it keeps those that a later line could still change. */
  flush(isOver: boolean): Fact[];
}

export interface TranscriptDialect {
  readonly provider: HookProviderId;
  readonly vendor: VendorName;
  /** Its name for `ledger import --format`. */
  readonly format: string;
  /** Where the client keeps its transcripts: a folder, or one database. */
  folder(env: NodeJS.ProcessEnv): string;
  /** Which files under that folder are transcripts, if not every one in JSON Lines. */
  readonly fileName?: RegExp;
  /** For a file that is not JSON Lines. */
  lines?(path: string): AsyncIterable<TranscriptLine>;
  /** The folder with the transcripts of a session's subagents, if they are apart from its own. */
  subagentFolder(path: string, session: string): string | undefined;
  parser(path: string): TranscriptParser;
}

export interface TranscriptSources {
  readonly dialects: Readonly<Partial<Record<HookProviderId, TranscriptDialect>>>;
  readonly price: Pricer;
  /** Waits until the gateway has logged the calls that it has seen, so that a transcript does not add them again. */
  gatewayCaughtUp?(): Promise<unknown> | undefined;
}

export const longestLine = 64 * 1024 * 1024;

/** Nothing for a line that is too long, or is not JSON. */
export function parseLine(text: string | undefined): Record<string, unknown> | undefined {
  try {
    return Object(JSON.parse(text ?? ""));
  } catch {
    return undefined;
  }
}
