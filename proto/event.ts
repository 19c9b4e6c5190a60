// The Event of evidence/v1/event.proto, which documents each field. A test holds the two together.
import protobuf from "protobufjs/minimal.js";
import { encoded } from "./encoding.js";
import { LedgerError } from "./errors.js";
import { decimal, FieldError, flag, integer, list, matching, message, oneOf, text, type Values } from "./fields.js";
import { codePattern, digestPattern, idPattern } from "./ids.js";
import { limits } from "./limits.js";

// biome-ignore format: a vocabulary reads best as a sentence
export const kinds = ["process", "llm", "tool", "intent", "file", "network", "memory", "message", "session", "eval", "security", "system", "other"] as const;
export const phases = ["requested", "decided", "completed", "failed", "denied", "unknown", "note"] as const;
// biome-ignore format: a vocabulary reads best as a sentence
export const actionClasses = ["read_only", "write_low", "write_high", "network_external", "deploy", "security", "financial", "data_export", "identity", "unclassified"] as const;
export const rulings = ["allow", "deny", "ask", "steer"] as const;

export type Kind = (typeof kinds)[number];
export type Phase = (typeof phases)[number];
export type ActionClass = (typeof actionClasses)[number];
export type Ruling = (typeof rulings)[number];

const id = matching(idPattern);
const code = matching(codePattern);
const digest = matching(digestPattern);
const name = text(limits.nameCharacters);
const canonicalName = text(64);
const count = integer(0, Number.MAX_SAFE_INTEGER);
const smallCount = integer(0, 2 ** 32 - 1);
const actionClass = oneOf(actionClasses);
const ruling = oneOf(rulings);

const fields = {
  id,
  kind: oneOf(kinds),
  phase: oneOf(phases),
  actionId: id,
  parentActionId: id,
  callId: name,
  sessionId: id,
  name,
  timeMicros: integer(Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER),
  inputDigest: digest,
  inputBytes: count,
  outputDigest: digest,
  outputBytes: count,
  durationMs: decimal,
  cause: code,
  ambiguous: flag,
  inferred: flag,
  adapter: code,
  project: name,
  claimedAgent: name,
  relatedActionIds: list(id, 16),
  content: list(message({ role: code, digest, bytes: count, truncated: flag }), 8),
  tool: message({
    type: code,
    server: name,
    actionClass,
    commands: list(canonicalName, 32),
    subagent: name,
    personAsked: flag,
  }),
  llm: message({
    provider: code,
    model: name,
    inputTokens: count,
    outputTokens: count,
    cacheReadTokens: count,
    cacheWriteTokens: count,
    costUsd: decimal,
    firstByteMs: decimal,
    httpStatus: smallCount,
    finishReason: code,
    toolRequests: list(message({ callId: name, name }), 64),
  }),
  process: message({ exitCode: smallCount, signal: name }),
  decision: message({
    ruling,
    reasons: list(code, 32),
    policyDigest: digest,
    replyDigest: digest,
    approvalId: id,
    steps: list(message({ name: canonicalName, actionClass, ruling, reason: code }), 64),
  }),
  evaluation: message({ runId: name, sampleId: name, passed: flag, score: decimal }),
  intent: message({
    provider: name,
    keyDigest: digest,
    evidence: code,
    resource: name,
    facts: list(name, limits.intentFacts),
    deadlineMicros: count,
  }),
  rejection: message({ code, eventId: id, detail: name }),
  record: message({ type: code, body: text(limits.recordEventBytes) }),
};

const eventMessage = message(fields);

export type Event = Values<typeof fields> & { id: string; kind: Kind; phase: Phase };

/** Checks an event, typed or straight from JSON, and encodes it. Equal events give equal bytes. */
export function encodeEvent(event: Event | Record<string, unknown>): Uint8Array {
  let bytes: Uint8Array;
  try {
    bytes = encoded((writer) => eventMessage.writeFields(writer, event));
  } catch (error) {
    throw refusal(error);
  }
  checkWhole(event, bytes);
  return bytes;
}

/** Decodes an event for a reader. It skips the fields that a newer version has added. */
export function decodeEvent(bytes: Uint8Array): Event {
  return readEvent(bytes);
}

/** The fields that the rules about a whole event need, and those that admission does. */
const outline = ["id", "kind", "phase", "actionId", "timeMicros", "decision", "rejection", "record"] as const;
const inOutline = eventMessage.names.map((field) => outline.some((wanted) => wanted === field));

/** Checks an event for admission: it refuses all that `decodeEvent` does, and unknown fields too. */
export function outlineEvent(bytes: Uint8Array): Pick<Event, (typeof outline)[number]> {
  return readEvent(bytes, inOutline);
}

/** The time now, in an event's unit. */
export function nowMicros(): number {
  return Date.now() * 1000;
}

/** Cuts outside text down to the bound of a name, for sources that cannot be refused. */
export function boundedName(value: string): string {
  return value.slice(0, limits.nameCharacters);
}

function readEvent(bytes: Uint8Array, wanted?: readonly boolean[]): Event {
  let event: Values<typeof fields>;
  try {
    event = eventMessage.readUntil(protobuf.Reader.create(bytes), bytes.length, wanted);
  } catch (error) {
    throw refusal(error);
  }
  checkWhole(event, bytes);
  return event;
}

function checkWhole(event: Record<string, unknown>, bytes: Uint8Array): asserts event is Event {
  const maxBytes = event.record ? limits.recordEventBytes : limits.eventBytes;
  if (bytes.length > maxBytes) {
    throw new LedgerError("too_large", `the event is ${bytes.length} bytes, over the limit of ${maxBytes}. Send less.`);
  }
  if (!event.id) throw invalid("id is required");
  if (!event.kind) throw invalid("kind is required");
  if (!event.phase) throw invalid("phase is required");
  if (!event.actionId && event.phase !== "note") throw invalid("actionId is required, except in a note");
  if (event.phase === "decided" ? !Object(event.decision).ruling : event.decision) {
    throw invalid('decision.ruling is required in the phase "decided", and no other phase has a decision');
  }
}

function refusal(error: unknown): LedgerError {
  if (!(error instanceof FieldError)) return invalid("the event is not valid protobuf");
  return invalid(`${error.path.join(".") || "the event"} ${error.message}`);
}

function invalid(problem: string): LedgerError {
  return new LedgerError("event_invalid", `${problem}. See Event in event.proto.`);
}
