// Reduces a payload to digests and bounded names. The service and the fallback share this, so both give one event.
import { digestSource, digestValue, sessionPseudonym } from "../../../ledger/digests.js";
import type { HookProviderId } from "../../../ledger/state/installs.js";
import { toBase64 } from "../../../proto/base64.js";
import { boundedName, type Event, nowMicros } from "../../../proto/event.js";
import { parsedJson } from "../../../proto/json.js";
import { objectIn } from "../../../proto/loose-json.js";
import type { DigestContext } from "../../aep/reduce.js";
import type { ClientEvent, HookDialect, Outcome, ToolUse, Transcript } from "./provider.js";

export type RequestFacts = Pick<Event, "callId" | "name" | "inputDigest" | "inputBytes" | "tool">;
export type OutcomeFacts = Pick<Event, "phase" | "cause" | "durationMs" | "process" | "outputDigest" | "outputBytes">;

export type Step =
  | { readonly type: "request"; readonly call: RequestFacts; readonly subject: string }
  | { readonly type: "result"; readonly call: RequestFacts; readonly outcome: OutcomeFacts }
  | { readonly type: "over"; readonly call: RequestFacts; readonly outcome: OutcomeFacts }
  | { readonly type: "prompt"; readonly names?: readonly string[] | undefined; readonly subject: string }
  | { readonly type: "session_started"; readonly resumed?: boolean }
  | { readonly type: "prompted" | "turn_ended" | "session_ended" | "unreadable" };

/** One run of a handler, not yet paired. It holds no content, so it may wait in the spool. */
export interface HookRun {
  /** The payload's source digest, in base64. */
  readonly source: string;
  /** The handler's process id. It shows whether two equal payloads came from one run of the handler or from two. */
  readonly delivery: string;
  readonly seenAtMicros: number;
  readonly sessionId?: string | undefined;
  /** The session of the wrapped run that the client is under. */
  readonly runSessionId?: string | undefined;
  /** Another client ran this client's hook. */
  readonly guest?: HookProviderId | undefined;
  /** The client puts a time or an id in each payload, so an identical payload is always a repeat. */
  readonly isStamped?: boolean | undefined;
  readonly steps: readonly Step[];
  /** The nonce of a self-test that `hooks install` sent through the handler. */
  readonly selfTest?: string | undefined;
}

/** A payload, parsed. It holds content. */
export interface Reading {
  /** The client that sent it, which may be a guest of the hook. */
  readonly client: HookDialect;
  readonly hookRun: HookRun;
  readonly clientEvents: readonly ClientEvent[];
  /** Its inputs and outputs, by their digests. */
  readonly values: ReadonlyMap<string | undefined, unknown>;
  readonly cwd: string | undefined;
  /** The transcript to read. It is set only when a turn or a session ends. */
  readonly transcript?: Transcript | undefined;
  /** The transcript's path, which every payload gives. */
  readonly transcriptPath?: string | undefined;
  /** The client may be waiting for a ruling: the payload is a request, or is unreadable and could be one. */
  readonly needsAnswer: boolean;
}

export const selfTestEvent = "LedgerSelfTest";

/** `run` is the LEDGER_SESSION of the handler. */
export function readPayload(
  bytes: Buffer,
  dialect: HookDialect,
  keys: DigestContext,
  delivery: string,
  run?: string,
): Reading {
  const payload = objectIn(parsedJson(bytes));
  const seen = { source: toBase64(digestSource(keys.digestKey, bytes)), delivery, seenAtMicros: nowMicros() };
  if (payload.hook_event_name === selfTestEvent) {
    const hookRun = { ...seen, steps: [], selfTest: boundedName(String(payload.nonce)) };
    return { client: dialect, hookRun, clientEvents: [], values: new Map(), cwd: undefined, needsAnswer: false };
  }
  const guest = dialect.guests?.find((one) => one.recognises?.(payload));
  const client = guest ?? dialect;
  const { event, session = "", cwd, transcript: path, transcriptLines: lines } = client.envelope(payload);
  const sessionId = session ? sessionPseudonym(keys.origin, session) : undefined;
  const clientEvents = sessionId === undefined ? undefined : client.read(payload);
  const values = new Map<string | undefined, unknown>();
  const steps = clientEvents?.map((clientEvent) => stepOf(clientEvent, keys, sessionId, values)) ?? [
    { type: "unreadable" },
  ];
  const isEnd = steps.some(({ type }) => type === "turn_ended" || type === "session_ended");
  const runSessionId = run ? sessionPseudonym(keys.origin, run) : undefined;
  return {
    client,
    hookRun: { ...seen, sessionId, runSessionId, guest: guest?.id, isStamped: client.stampsPayloads, steps },
    transcriptPath: path,
    transcript: isEnd && (path !== undefined || lines) ? { path: path ?? "", lines, session } : undefined,
    clientEvents: clientEvents ?? [],
    values,
    cwd,
    needsAnswer: clientEvents === undefined || event === client.gateEvent,
  };
}

export function requestFacts(use: ToolUse, { digestKey }: DigestContext, sessionId: string | undefined): RequestFacts {
  const callId = use.callId && safeName(use.callId);
  const input = digestValue(digestKey, { sessionId, callId }, use.input);
  return {
    callId,
    name: safeName(use.name),
    inputDigest: input.digest,
    inputBytes: input.bytes,
    tool: {
      type: use.mcp ? "mcp" : "native",
      server: use.mcp && safeName(use.mcp.server),
      actionClass: use.actionClass,
      commands: use.commands.slice(0, 32),
      subagent: use.subagent && safeName(use.subagent),
    },
  };
}

export function outcomeFacts(
  { exitCode, ...outcome }: Outcome,
  output: unknown,
  { digestKey }: DigestContext,
  scope: Pick<Event, "sessionId" | "callId">,
): OutcomeFacts {
  const digested = output === undefined ? undefined : digestValue(digestKey, scope, output);
  const process = exitCode === undefined ? undefined : { exitCode };
  return { ...outcome, process, outputDigest: digested?.digest, outputBytes: digested?.bytes };
}

function stepOf(
  clientEvent: ClientEvent,
  keys: DigestContext,
  sessionId: string | undefined,
  values: Map<string | undefined, unknown>,
): Step {
  const subjectOf = (value: unknown): string => digestValue(keys.digestKey, { sessionId }, value).digest;
  if (clientEvent.type === "prompt")
    return { type: "prompt", names: clientEvent.names?.map(safeName), subject: subjectOf(clientEvent.subject) };
  if (clientEvent.type === "prompted") return { type: "prompted" };
  if (!("use" in clientEvent)) return clientEvent;
  const { use } = clientEvent;
  const call = requestFacts(use, keys, sessionId);
  values.set(call.inputDigest, use.input);
  if (clientEvent.type === "request") return { type: "request", call, subject: subjectOf(use.shell ?? use.input) };
  const outcome = outcomeFacts(clientEvent.outcome, clientEvent.output, keys, { sessionId, callId: call.callId });
  values.set(outcome.outputDigest, clientEvent.output);
  return { type: clientEvent.type, call, outcome };
}

/**
 * Makes a name that reads back from the log unchanged, because pairing after a restart compares names with logged ones.
 */
function safeName(text: string): string {
  return boundedName(text).toWellFormed();
}
