import { LedgerError } from "../../proto/errors.js";
import type { Approver, Tool, ToolInput } from "./adapter.js";
import type { RecordedAction } from "./run-recorder.js";
import { joining, type Recorder, type RecordingOptions } from "./run-recorder.js";

export interface ToolCall {
  readonly name: string;
  readonly input: ToolInput;
  readonly callId?: string | undefined;
}

/** Runs a tool as an action: asks for approval if it needs that, and plants canaries if it takes them. */
export function callTool(recorder: Recorder, tool: Tool, call: ToolCall, approve?: Approver): Promise<unknown> {
  const { name, input } = call;
  return recorder.around({ kind: "tool", ...call }, async (action) => {
    if (tool.needsApproval) await requireApproval(action, { tool: name, input }, approve);
    return recorder.plant(action, name, await tool.execute(input));
  });
}

/** Records the question and its answer on a call's action. Anything but `true` is a refusal, which throws. */
export async function requireApproval(
  action: RecordedAction | undefined,
  request: Parameters<Approver>[0],
  approve: Approver | undefined,
): Promise<void> {
  action?.decide("ask", "approval");
  if ((await approve?.(request)) === true) return action?.decide("allow", "approval");
  action?.deny("approval");
  throw new LedgerError("action_denied", `${request.tool} was not approved. Carry on without it.`);
}

type Callable = (...args: never[]) => unknown;
type Wrapped<Tools extends Record<string, Callable>> = {
  [Name in keyof Tools]: (...args: Parameters<Tools[Name]>) => Promise<Awaited<ReturnType<Tools[Name]>>>;
};

/** Records each call of plain functions, and plants the canaries in file and shell results. In a run, they join it. */
export function wrapCallableTools<Tools extends Record<string, Callable>>(
  tools: Tools,
  options: RecordingOptions = {},
): Wrapped<Tools> {
  const recorderNow = joining("callable", options);
  const wrapped = Object.entries(tools).map(([name, tool]) => [
    name,
    (...args: never[]) => {
      const recorder = recorderNow();
      return recorder.around({ kind: "tool", name, input: args.length === 1 ? args[0] : args }, async (action) =>
        recorder.plant(action, name, await tool.apply(tools, args)),
      );
    },
  ]);
  return Object.fromEntries(wrapped);
}
