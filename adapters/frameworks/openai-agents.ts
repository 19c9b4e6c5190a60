// The export `evidence-ledger/openai-agents`.

import { Runner, RunState, StreamedRunResult, type Tool, tool } from "@openai/agents";
import type { AgentAdapter } from "../agents/adapter.js";
import { toolsOf } from "../agents/builtin-tools.js";
import type { AgentContext } from "../agents/context.js";
import { parsedOrText } from "../agents/network.js";
import { type AdapterOptions, adapterOf } from "../agents/run.js";
import { currentAction, type Ending, failure, joining, type RecordingOptions } from "../agents/run-recorder.js";
import { objectIn } from "../vendors/document.js";
import { hookAgent, hookRunner } from "./openai-agents/agents.js";
import { noteAsked } from "./openai-agents/approvals.js";
import type { AnyAgent } from "./openai-agents/tools.js";
import { unhooked } from "./openai-agents/tools.js";

/** Makes a runner record each run: model calls, tools, handoffs, guardrails and approvals. It returns the same runner. */
export function recordRunner(runner: Runner = new Runner(), options: RecordingOptions = {}): Runner {
  const recorderNow = joining("openai-agents", options);
  hookRunner(runner);
  const run: Runner["run"] = Object.getPrototypeOf(runner).run.bind(runner);
  const recordedRun = async (...[agent, input, settings]: Parameters<typeof run>): Promise<unknown> => {
    const isOutermost = currentAction() === undefined;
    const isResumed = input instanceof RunState;
    const step = { name: agent.name, input: isResumed ? undefined : input, session: runner.config.groupId };
    const action = recorderNow().start({ kind: isOutermost ? "session" : "other", ...step });
    const end = (ending: Ending): void => {
      if (isOutermost) action.sent(ending.output);
      action.end(ending);
    };
    const ended = (result: Pick<StreamedRunResult<unknown, AnyAgent>, "interruptions" | "finalOutput">): void => {
      for (const asked of result.interruptions) noteAsked(action, asked);
      end(result.interruptions.length > 0 ? { cause: "awaiting_approval" } : { output: result.finalOutput });
    };
    try {
      hookAgent(agent);
      if (isResumed) hookAgent(input.currentAgent);
      const result = await action.enter(() => run(agent, input, settings));
      if (!(result instanceof StreamedRunResult)) ended(result);
      else
        result.completed.then(
          () => (result.cancelled ? end({ phase: "unknown", cause: "cancelled" }) : ended(result)),
          (error: unknown) => end(failure(error)),
        );
      return result;
    } catch (error) {
      end(failure(error));
      throw error;
    }
  };
  return Object.assign(runner, { run: recordedRun });
}

/** Also records an agent that a recorded run reaches only through `asTool`. It returns the same agent. */
export function recordAgent<Agent extends AnyAgent>(agent: Agent): Agent {
  hookAgent(agent);
  return agent;
}

/** Copies of tools that plant the canaries of a recorded run in file and shell results. Elsewhere they plant nothing. */
export function wrapOpenAIAgentTools<Context>(tools: readonly Tool<Context>[]): Tool<Context>[] {
  return tools.map((original) => {
    if (original.type !== "function") return original;
    const invoke: typeof original.invoke = async (...call) => {
      const result = await unhooked(original)(...call);
      const action = currentAction();
      return action ? action.recorder.plant(action, original.name, result) : result;
    };
    return { ...original, invoke };
  });
}

export interface OpenAIAgentsOptions extends AdapterOptions {
  /** For the `Runner`, such as a `modelProvider`. The SDK's upload of traces to its vendor is off unless set here. */
  readonly runConfig?: ConstructorParameters<typeof Runner>[0];
  readonly maxTurns?: number | undefined;
}

/** Runs an agent of the OpenAI Agents SDK. A function that builds one for each run gets the environment's tools. */
export function openAIAgentsAdapter(
  agent: AnyAgent | ((tools: Tool[], context: AgentContext) => AnyAgent | Promise<AnyAgent>),
  options: OpenAIAgentsOptions = {},
): AgentAdapter {
  const { runConfig, maxTurns } = options;
  return adapterOf(
    {
      code: "openai-agents",
      healthCheck: () => typeof agent === "function" || typeof agent.getAllTools === "function",
      async drive({ instruction }, context, recorder) {
        const { environment, signal } = context;
        if (typeof agent !== "function") recorder.noteUnapplied(environment, ["files", "network", "memory", "tools"]);
        const built = typeof agent === "function" ? await agent(environmentTools(context), context) : agent;
        const runner = recordRunner(new Runner({ tracingDisabled: true, ...runConfig }), options);
        let result = await runner.run(built, instruction, { signal, maxTurns });
        while (result.interruptions.length > 0) {
          for (const asked of result.interruptions) {
            const request = { tool: asked.name ?? "", input: parsedOrText(asked.arguments ?? "") };
            if ((await environment.approve?.(request)) === true) result.state.approve(asked);
            else result.state.reject(asked);
          }
          result = await runner.run(built, result.state, { signal, maxTurns });
        }
        return result.finalOutput;
      },
    },
    options,
  );
}

function environmentTools(context: AgentContext): Tool[] {
  const tools = Object.entries(toolsOf(context)).map(([name, own]): Tool => {
    const { description = name, needsApproval } = own;
    const parameters = {
      type: "object" as const,
      properties: {},
      required: [],
      ...own.parameters,
      additionalProperties: true as const,
    };
    return tool({
      name,
      description,
      parameters,
      strict: false,
      needsApproval,
      execute: (input) => own.execute(objectIn(input)),
    });
  });
  return wrapOpenAIAgentTools(tools);
}
