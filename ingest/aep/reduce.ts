import { digestSource, digestValue, sessionPseudonym } from "../../ledger/digests.js";
import { LedgerError } from "../../proto/errors.js";
import { type Event, encodeEvent } from "../../proto/event.js";
import type { SourcedEvent } from "../../proto/frame.js";
import { parseStrictJson } from "../../proto/json.js";
import { limits } from "../../proto/limits.js";
import { parseTimeMicros } from "../../proto/time.js";
import { refuseFuture } from "../admission.js";
import { type AepEvent, invalidAep, parseAep } from "./schema.js";

/** What reducing a source to digests needs. */
export interface DigestContext {
  readonly origin: string;
  readonly digestKey: Uint8Array;
}

export interface ReducedAep extends SourcedEvent {
  readonly source: AepEvent;
}

const phaseOfType = {
  "action.requested": "requested",
  "action.completed": "completed",
  "action.failed": "failed",
  "action.denied": "denied",
} as const;

const toolTypeOfAction = { tool_call: undefined, skill_use: "skill", subagent_spawn: "subagent", other: undefined };

/** Reduces one AEP event's trimmed text, absent if it was too long to read, to an event with no content. */
export function reduceAep(text: string | undefined, { origin, digestKey }: DigestContext): ReducedAep {
  // A UTF-16 unit takes at most three bytes, so most texts need no counting.
  if (
    text === undefined ||
    (3 * text.length > limits.aepEventBytes && Buffer.byteLength(text) > limits.aepEventBytes)
  ) {
    throw new LedgerError(
      "too_large",
      `the event is over the limit of ${limits.aepEventBytes} bytes. Leave out its input and output.`,
    );
  }
  const source = parseAep(parseStrictJson(text));
  const { action, tool, skill, metrics } = source;
  const timeMicros = parseTimeMicros(source.time, "required");
  if (timeMicros === undefined) throw invalidAep("time: must be ISO 8601, with Z or an offset");
  refuseFuture(timeMicros, Date.now());

  const sessionId = source.session?.id ? sessionPseudonym(origin, source.session.id) : undefined;
  // An outcome may leave its session out, and must still give the request's digest. So the action id is the scope.
  const digestOf = (value: unknown) =>
    value === undefined || value === null ? undefined : digestValue(digestKey, { callId: action.id }, value);
  const [input, output] = [digestOf(action.input), digestOf(action.output)];
  const toolType = toolTypeOfAction[action.type] ?? tool?.type;
  const event: Event = {
    id: source.id,
    kind: action.type === "other" ? "other" : "tool",
    phase: phaseOfType[source.type],
    actionId: action.id,
    callId: action.id,
    sessionId,
    name: action.type === "skill_use" ? skill?.name : tool?.name,
    // Some languages write year 1 for "not set", which is further back than microseconds can count.
    timeMicros: Number.isSafeInteger(timeMicros) ? timeMicros : undefined,
    inputDigest: input?.digest,
    inputBytes: input?.bytes,
    outputDigest: output?.digest,
    outputBytes: output?.bytes,
    durationMs: metrics?.duration_ms ?? undefined,
    cause: source.type === "action.failed" ? (action.status ?? undefined) : undefined,
    claimedAgent: source.agent.slug,
    tool: toolType ? { type: toolType, server: source.server ?? tool?.server ?? undefined } : undefined,
  };
  return { bytes: encodeEvent(event), encodedFrom: event, sourceDigest: digestSource(digestKey, text), source };
}
