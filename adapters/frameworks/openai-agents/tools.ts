import type { Agent } from "@openai/agents";
import {
  type FunctionTool,
  getCurrentTraceContext,
  getGlobalTraceProvider,
  NoopTrace,
  type SpanError,
  type Tool,
  withTraceContext,
} from "@openai/agents";
import { recordGuardrail } from "../../agents/context.js";
import { parsedOrText } from "../../agents/network.js";
import type { RecordedAction } from "../../agents/run-recorder.js";
import { currentAction } from "../../agents/run-recorder.js";

// biome-ignore lint/suspicious/noExplicitAny: the SDK's own way to say "any agent", since Agent is invariant
export type AnyAgent = Agent<any, any>;

import { approvedOrNew } from "./approvals.js";
import { overriding } from "./model.js";

const seen = new WeakSet<object>();

export function isFirstSight(object: object): boolean {
  return !seen.has(object) && Boolean(seen.add(object));
}

/**
 * Maps each recording `invoke` to the tool's original. The key is the function, because the SDK's copies of a tool
 * share it.
 */
const originals = new WeakMap<object, FunctionTool["invoke"]>();

export function unhooked<Context>({ invoke }: Pick<FunctionTool<Context>, "invoke">): FunctionTool<Context>["invoke"] {
  return originals.get(invoke) ?? invoke;
}

export function hookTool(tool: Tool): Tool {
  if (tool.type !== "function" || originals.has(tool.invoke)) return tool;
  const { invoke, name } = tool;
  tool.invoke = async (context, text, details) => {
    const run = currentAction();
    if (!run) return invoke.call(tool, context, text, details);
    const action = approvedOrNew(run, { name, callId: details?.toolCall?.callId, input: parsedOrText(text) });
    try {
      const { output, failed } = await action.enter(() =>
        noticingFailure(name, () => invoke.call(tool, context, text, details)),
      );
      action.end({ output, ...(failed && { phase: "failed", cause: "tool_error" }) });
      return output;
    } catch (error) {
      action.fail(error);
      throw error;
    }
  };
  originals.set(tool.invoke, invoke);

  for (const guardrail of [...(tool.inputGuardrails ?? []), ...(tool.outputGuardrails ?? [])].filter(isFirstSight)) {
    const { run } = guardrail;
    guardrail.run = (data: Parameters<typeof run>[0]) => {
      const recorder = currentAction()?.recorder;
      const check = (): ReturnType<typeof run> => run.call(guardrail, { output: undefined, ...data });
      const input = "output" in data ? data.output : parsedOrText(data.toolCall.arguments);
      if (!recorder) return check();
      return recordGuardrail(recorder, guardrail.name, input, check, ({ behavior }) => behavior.type === "allow");
    };
  }
  return tool;
}

/** The SDK turns a tool's error into an ordinary result, and tells only the current span. So this listens there. */
async function noticingFailure<T>(tool: string, invoke: () => Promise<T>): Promise<{ output: T; failed: boolean }> {
  const { trace = new NoopTrace(), span: current } = getCurrentTraceContext() ?? {};
  const data = { type: "custom", name: tool, data: {} } as const;
  const span = current ?? getGlobalTraceProvider().createSpan({ data, disabled: true });
  let failed = false;
  const setError = (error: SpanError): void => {
    failed ||= error.data?.tool_name === tool;
    span.setError(error);
  };
  const output = await withTraceContext({ trace, span: overriding(span, { setError }) }, invoke);
  return { output, failed };
}

/** Shell, computer and patch tools have no `invoke`, and the SDK's events do not say whether they failed. */
export function recordBuiltInTools(agent: AnyAgent): void {
  const open = new WeakMap<object, RecordedAction>();
  agent.on("agent_tool_start", (_, { type, name }, { toolCall }) => {
    const run = currentAction();
    const callId = "callId" in toolCall ? toolCall.callId : toolCall.id;
    if (run && type !== "function") open.set(toolCall, approvedOrNew(run, { name, callId, input: toolCall }));
  });
  agent.on("agent_tool_end", (_, __, output, { toolCall }) => {
    open.get(toolCall)?.end({ phase: "unknown", cause: "outcome_not_reported", output });
  });
}
