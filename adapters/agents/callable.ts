import type { AgentAdapter, AgentTask, ToolInput } from "./adapter.js";
import { toolsOf } from "./builtin-tools.js";
import type { AgentContext } from "./context.js";
import { type AdapterOptions, adapterOf } from "./run.js";
import { callTool } from "./tools.js";

/** The environment's tools by name. `callId` is the model's own id for the call, if there is one. */
export type CallableTools = Readonly<Record<string, (input?: ToolInput, callId?: string) => Promise<unknown>>>;

export type CallableAgent = (task: AgentTask, tools: CallableTools, context: AgentContext) => unknown;

export interface CallableOptions extends AdapterOptions {
  readonly healthCheck?: (() => boolean | Promise<boolean>) | undefined;
}

/** Runs a function as an agent. It is also the way to build an adapter for another framework. */
export function callableAdapter(agent: CallableAgent, options: CallableOptions = {}): AgentAdapter {
  return adapterOf(
    {
      code: "callable",
      healthCheck: options.healthCheck ?? (() => typeof agent === "function"),
      async drive(task, context, recorder) {
        const tools = Object.entries(toolsOf(context)).map(([name, tool]) => [
          name,
          (input: ToolInput = {}, callId?: string) =>
            callTool(recorder, tool, { name, input, callId }, context.environment.approve),
        ]);
        return agent(task, Object.fromEntries(tools), context);
      },
    },
    options,
  );
}
