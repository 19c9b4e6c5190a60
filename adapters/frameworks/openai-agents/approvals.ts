// A call that needs approval spans two runs: one stops to ask, and the next carries it out or tells the model no.
import type { AgentInputItem, RunToolApprovalItem } from "@openai/agents";
import { LRUCache } from "lru-cache";
import { parsedOrText } from "../../agents/network.js";
import type { RecordedAction, Recorder, Step } from "../../agents/run-recorder.js";

type Asked = LRUCache<string, RecordedAction>;

const waiting = new WeakMap<Recorder, Asked>();

export function noteAsked(run: RecordedAction, { name, rawItem, arguments: text }: RunToolApprovalItem): void {
  const callId = "callId" in rawItem ? rawItem.callId : rawItem.id;
  const asked: Asked = waiting.get(run.recorder) ?? new LRUCache({ max: 10_000 });
  waiting.set(run.recorder, asked);
  if (asked.get(callId ?? "")) return;
  const action = run.recorder.start({ kind: "tool", name, callId, input: text ? parsedOrText(text) : rawItem }, run);
  action.decide("ask", "approval");
  asked.set(callId ?? "", action);
}

/** The action of a call that is about to run. */
export function approvedOrNew(run: RecordedAction, call: Omit<Step, "kind">): RecordedAction {
  const approved = take(run, call.callId);
  approved?.decide("allow", "approval");
  return approved ?? run.recorder.start({ kind: "tool", ...call }, run);
}

/** If the model gets a result for a call that was waiting for approval and never ran, that call was rejected. */
export function noteRejected(run: RecordedAction, modelInput: string | readonly AgentInputItem[]): void {
  for (const item of typeof modelInput === "string" ? [] : modelInput)
    if ("callId" in item && "output" in item) take(run, item.callId)?.deny("approval");
}

function take({ recorder }: RecordedAction, callId = ""): RecordedAction | undefined {
  const asked = waiting.get(recorder);
  const action = asked?.get(callId);
  asked?.delete(callId);
  return action;
}
