import { boundedName, type Kind } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import { refused } from "../../proto/receipt.js";
import type { Action, Receipt } from "./action.js";
import { createClient } from "./client.js";
import { warn } from "./warn.js";

export interface Trace {
  /** Without a lease it names the agent. Under one it is only a claim. */
  readonly agentId?: string | undefined;
  /** An evidence type such as "tool_call" or "tool_result". Any other word makes a note. */
  readonly type: string;
  /** Kept by digest. `tool`, else `model` or `name`, names the event, and `callId` or `id` pairs it. */
  readonly data?: unknown;
  readonly session?: string | undefined;
}

const steps = new Map<string, readonly [Kind, "request" | "outcome"]>([
  ["tool_call", ["tool", "request"]],
  ["tool_result", ["tool", "outcome"]],
  ["llm_request", ["llm", "request"]],
  ["llm_response", ["llm", "outcome"]],
  ["agent_process_started", ["process", "request"]],
  ["agent_process_exited", ["process", "outcome"]],
]);

interface Open {
  /** Its agent, session and kind. */
  readonly scope: string;
  readonly name: string | undefined;
  readonly callId: string | undefined;
  readonly action: Action;
}

const maxOpen = 10_000;
/** Requests with no outcome yet, oldest first. */
const open: Open[] = [];

/** Records one step. An outcome finishes the newest open request that it matches. It never throws or rejects. */
export function logTrace(trace: Trace): Promise<Receipt> {
  try {
    return log(trace);
  } catch (error) {
    warn(refused(error));
    return Promise.resolve({ state: "refused", ...refused(error) });
  }
}

function log({ agentId, type, data, session }: Trace): Promise<Receipt> {
  const client = createClient({ agentId, session });
  const fields = isObject(data) ? data : {};
  const [name, callId] = [textIn(fields.tool, fields.model, fields.name), textIn(fields.callId, fields.id)];
  if (type === "stdout" || type === "stderr") return client.note({ kind: "process", name: type, output: data });
  const [kind, step] = steps.get(type) ?? [];
  if (!kind) return client.note({ name, cause: type, input: data });

  const scope = `${agentId}\0${session}\0${kind}`;
  const facts = { kind, name, callId, llm: kind === "llm" ? { model: name } : undefined };
  if (step === "request") {
    const action = client.start({ ...facts, input: data });
    if (open.push({ scope, name, callId, action }) > maxOpen) open.splice(0, maxOpen / 10);
    return action.requested;
  }
  const place = open.findLastIndex(
    (one) => one.scope === scope && (name ?? one.name) === one.name && (callId ?? one.callId) === one.callId,
  );
  const action = (place >= 0 && open.splice(place, 1)[0]?.action) || client.start({ ...facts, inferred: true });
  return fields.error || fields.exitCode
    ? action.fail(fields.error, { output: data })
    : action.complete({ output: data });
}

function textIn(...values: unknown[]): string | undefined {
  const value = values.find((one) => typeof one === "string" || typeof one === "number");
  return value === undefined ? undefined : boundedName(String(value));
}
