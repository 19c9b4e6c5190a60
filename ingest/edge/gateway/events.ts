// The events of one call.
import { clientSessionCause } from "../../../ledger/coverage/client-sessions.js";
import { type Event, nowMicros } from "../../../proto/event.js";
import { type Call, safeName } from "./call.js";
import type { ReadReply } from "./reply-copy.js";
import type { Relayed } from "./upstream-exchange.js";
import type { Llm, Reply } from "./vendor.js";

const toolsInEvent = { count: 64, bytes: 10_000 };

export function requestEvent(call: Call): Event {
  return Object.assign(stepOf(call, "requested"), { llm: llmOf(call, { model: call.name }) });
}

export function denialEvents(call: Call, code: string): Event[] {
  return [
    { ...stepOf(call, "decided"), decision: { ruling: "deny", reasons: [code] } },
    { ...stepOf(call, "denied"), cause: code },
  ];
}

/** Any notes, such as for the tool requests that do not fit in one event, and then the outcome. */
export function outcomeEvents(
  call: Call,
  relayed: Relayed,
  reply: ReadReply | undefined,
  costUsd: number | undefined,
  stopping: boolean,
): Event[] {
  const { status, firstByteMs, durationMs } = relayed;
  const cause = causeOf(relayed, reply);
  const [toolRequests, ...more] = toolBatches(reply, call.secrets);
  const finishReason = safeName(reply?.finishReason, call.secrets)?.toLowerCase();
  const llm = {
    model: safeName(reply?.model, call.secrets) || call.name,
    costUsd,
    firstByteMs,
    httpStatus: status,
    finishReason: finishReason && /^[a-z][a-z0-9_]{0,63}$/.test(finishReason) ? finishReason : undefined,
    toolRequests,
    ...reply?.tokens,
  };
  return [
    ...more.map(
      (batch, place): Event => ({
        ...stepOf(call, "note"),
        id: `${call.actionId}.tools.${place + 1}`,
        cause: "more_tool_requests",
        llm: llmOf(call, { toolRequests: batch }),
      }),
    ),
    ...(reply?.isPartlyRead ? [{ ...stepOf(call, "note"), cause: "reply_partly_read" }] : []),
    Object.assign(stepOf(call, cause ? "failed" : "completed"), {
      cause: stopping && cause === "client_closed" ? "gateway_stopped" : cause,
      callId: safeName(reply?.id, call.secrets),
      inputBytes: call.inputBytes,
      durationMs,
      llm: llmOf(call, llm),
    }),
  ];
}

/** The outcome of a call that was open when the gateway died. It has no time, so repeating it is harmless. */
export function abandonedEvent({ kind, actionId, sessionId, parentActionId, name }: Event): Event {
  const id = `${actionId}.unknown`;
  return { id, kind, phase: "unknown", actionId, sessionId, parentActionId, name, cause: "gateway_stopped" };
}

/** A note in a run's session, saying that its client used a session id of its own. It links the two sessions. */
export function clientSessionEvent({ actionId, sessionId, parentActionId }: Call, runSessionId: string): Event {
  return {
    id: `${actionId}.session`,
    kind: "session",
    phase: "note",
    parentActionId,
    sessionId: runSessionId,
    name: sessionId,
    cause: clientSessionCause,
    timeMicros: nowMicros(),
  };
}

function stepOf({ actionId, sessionId, parentActionId, adapter, kind, name }: Call, phase: Event["phase"]): Event {
  const id = `${actionId}.${phase}`;
  return { id, kind, phase, actionId, sessionId, parentActionId, adapter, name, timeMicros: nowMicros() };
}

function llmOf({ kind, vendor }: Call, details: Llm): Llm | undefined {
  return kind === "llm" ? { provider: vendor, ...details } : undefined;
}

function causeOf({ status = 0, broken }: Relayed, reply: ReadReply | undefined): string | undefined {
  if (status >= 300) return `http_${status}`;
  if (reply?.end === "error") return "vendor_error";
  // Many clients hang up as soon as they have the last event.
  if (broken === "client_closed" && reply?.end) return undefined;
  if (broken) return broken;
  return reply?.isUnfinished ? "stream_incomplete" : undefined;
}

function toolBatches(reply: Reply | undefined, secrets: readonly string[]): NonNullable<Llm["toolRequests"]>[] {
  const batches: NonNullable<Llm["toolRequests"]>[] = [];
  let bytes = 0;
  for (const asked of reply?.toolRequests.values() ?? []) {
    const request = { callId: safeName(asked.callId, secrets), name: safeName(asked.name, secrets) };
    const size = Buffer.byteLength(`${request.callId}${request.name}`);
    const last = batches.at(-1);
    if (last && last.length < toolsInEvent.count && bytes + size <= toolsInEvent.bytes) {
      last.push(request);
      bytes += size;
    } else {
      batches.push([request]);
      bytes = size;
    }
  }
  return batches;
}
