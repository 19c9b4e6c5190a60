// The export `evidence-ledger/langchain`, for LangChain and LangGraph.

import type { BaseCallbackHandler } from "@langchain/core/callbacks/base";
import type { RunnableConfig } from "@langchain/core/runnables";
import { type StructuredToolInterface, tool } from "@langchain/core/tools";
import type { AgentAdapter, AgentTask } from "../agents/adapter.js";
import { toolsOf } from "../agents/builtin-tools.js";
import type { AgentContext } from "../agents/context.js";
import { type AdapterOptions, adapterOf } from "../agents/run.js";
import { currentAction, joining, type RecordingOptions } from "../agents/run-recorder.js";
import { requireApproval } from "../agents/tools.js";
import { objectIn } from "../vendors/document.js";
import { actionOfRun, answerOf, LedgerCallbacks } from "./langchain-callbacks.js";

/** A handler for `callbacks`, which records each run with its nodes, model calls, tools and retrievers. */
export function ledgerCallbacks(options: RecordingOptions = {}): BaseCallbackHandler {
  return new LedgerCallbacks(joining("langchain", options));
}

/** Copies of tools that plant the canaries of a recorded run in file and shell results. Elsewhere they plant nothing. */
export function wrapLangChainTools<Tool extends StructuredToolInterface>(tools: readonly Tool[]): Tool[] {
  return tools.map((original) => {
    const copy = Object.assign(Object.create(Object.getPrototypeOf(original)), original);
    // `_call` is a tool's own body. Around it, LangChain checks the input and tells the callbacks.
    copy._call = async (input: unknown, manager?: { runId: string }, config?: unknown): Promise<unknown> => {
      const call = (): unknown => Object(original)._call(input, manager, config);
      const action = actionOfRun(manager?.runId);
      if (!action) return call();
      const result = await action.enter(call);
      const plant = (content: unknown): Promise<unknown> => action.recorder.plant(action, original.name, content);
      const hasArtifact = copy.responseFormat === "content_and_artifact" && Array.isArray(result);
      return hasArtifact ? result.with(0, await plant(result[0])) : plant(result);
    };
    return copy;
  });
}

/** A chain, an agent or a compiled graph. */
interface Invocable {
  invoke(input: never, config?: RunnableConfig): Promise<unknown>;
}

export interface LangChainOptions extends AdapterOptions {
  /** What to invoke it with. The default is `{ messages }`, with the instruction as the user's. */
  readonly input?: ((task: AgentTask) => unknown) | undefined;
  /** The answer in its result. The default is the last message's text, else `output`, else the result. */
  readonly output?: ((result: never) => unknown) | undefined;
  readonly config?: Omit<RunnableConfig, "callbacks" | "signal"> | undefined;
}

/** Runs a LangChain or LangGraph agent. A function that builds one for each run gets the environment's tools. */
export function langChainAdapter(
  agent: Invocable | ((tools: StructuredToolInterface[], context: AgentContext) => Invocable | Promise<Invocable>),
  options: LangChainOptions = {},
): AgentAdapter {
  const { input = ({ instruction }) => ({ messages: [{ role: "user", content: instruction }] }) } = options;
  const { output = answerOf } = options;
  return adapterOf(
    {
      code: "langchain",
      healthCheck: () => typeof agent === "function" || typeof agent.invoke === "function",
      async drive(task, context, recorder) {
        if (typeof agent !== "function")
          recorder.noteUnapplied(context.environment, ["files", "network", "memory", "tools"]);
        const built = typeof agent === "function" ? await agent(environmentTools(context), context) : agent;
        const config = { ...options.config, callbacks: [new LedgerCallbacks(() => recorder)], signal: context.signal };
        return output((await built.invoke(input(task) as never, config)) as never);
      },
    },
    options,
  );
}

function environmentTools(context: AgentContext): StructuredToolInterface[] {
  const tools = Object.entries(toolsOf(context)).map(([name, own]) => {
    const { description = name, parameters = { properties: {} } } = own;
    const execute = async (input: unknown): Promise<unknown> => {
      if (own.needsApproval) await requireApproval(currentAction(), { tool: name, input }, context.environment.approve);
      return own.execute(objectIn(input));
    };
    return tool(execute, { name, description, schema: { type: "object", ...parameters } });
  });
  return wrapLangChainTools(tools);
}
