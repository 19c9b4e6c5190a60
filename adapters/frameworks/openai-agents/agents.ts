// Hooks are put on the user's own objects, once, and act only inside a recorded run. Copies would be lost
// whenever a run is resumed from its saved state.
import type { Handoff, InputGuardrail, OutputGuardrail, Runner } from "@openai/agents";
import { recordGuardrail } from "../../agents/context.js";
import { parsedOrText } from "../../agents/network.js";
import { currentAction } from "../../agents/run-recorder.js";
import { recordedModel } from "./model.js";
import { type AnyAgent, hookTool, isFirstSight, recordBuiltInTools } from "./tools.js";

export function hookRunner(runner: Runner): void {
  if (!isFirstSight(runner)) return;
  const { config } = runner;
  const provider = config.modelProvider;
  config.modelProvider = { getModel: async (name) => recordedModel(await provider.getModel(name), name) };
  if (typeof config.model === "object") config.model = recordedModel(config.model);
  // The runner has already taken each guardrail's function.
  for (const key of ["inputGuardrailDefs", "outputGuardrailDefs"]) {
    for (const definition of Reflect.get(runner, key) ?? []) {
      const { name, run } = definition;
      definition.run = (args: Checked) =>
        guarded(
          name,
          args,
          () => run(args),
          (result: { output: Tripwire }) => !result.output.tripwireTriggered,
        );
    }
  }
}

export function hookAgent(agent: AnyAgent): void {
  if (typeof agent.model === "object") agent.model = recordedModel(agent.model);
  agent.inputGuardrails = agent.inputGuardrails.map(recordedGuardrail);
  agent.outputGuardrails = agent.outputGuardrails.map(recordedGuardrail);
  for (const tool of agent.tools) hookTool(tool);
  if (!isFirstSight(agent)) return;

  recordBuiltInTools(agent);
  // These are asked on every turn, so they also cover MCP tools and whatever is added later.
  const { getAllTools, getEnabledHandoffs } = Object.getPrototypeOf(agent) as AnyAgent;
  const hidden = { configurable: true, writable: true };
  Object.defineProperties(agent, {
    getAllTools: {
      ...hidden,
      value: async (...args: Parameters<typeof getAllTools>) => (await getAllTools.apply(agent, args)).map(hookTool),
    },
    getEnabledHandoffs: {
      ...hidden,
      value: async (...args: Parameters<typeof getEnabledHandoffs>) =>
        (await getEnabledHandoffs.apply(agent, args)).map(hookHandoff),
    },
  });
  for (const next of agent.handoffs) hookAgent("agent" in next ? next.agent : next);
}

function hookHandoff(handoff: Handoff<unknown, "text">): Handoff<unknown, "text"> {
  if (!isFirstSight(handoff)) return handoff;
  const { onInvokeHandoff } = handoff;
  handoff.onInvokeHandoff = async (context, args) => {
    const handOver = async (): Promise<AnyAgent> => onInvokeHandoff.call(handoff, context, args);
    const step = { kind: "message", name: handoff.agentName, input: parsedOrText(args) } as const;
    const next = await (currentAction()?.recorder.around(step, handOver, ({ name }) => ({ output: name })) ??
      handOver());
    hookAgent(next);
    return next;
  };
  return handoff;
}

interface Checked {
  readonly input?: unknown;
  readonly agentOutput?: unknown;
}

interface Tripwire {
  readonly tripwireTriggered: boolean;
}

const recordedGuardrails = new WeakSet<object>();

function recordedGuardrail<Guardrail extends InputGuardrail | OutputGuardrail>(guardrail: Guardrail): Guardrail {
  if (recordedGuardrails.has(guardrail)) return guardrail;
  const execute = (args: Checked): Promise<Tripwire> =>
    guarded(
      guardrail.name,
      args,
      () => guardrail.execute(args as never),
      (output) => !output.tripwireTriggered,
    );
  const recorded = { ...guardrail, execute };
  recordedGuardrails.add(recorded);
  return recorded;
}

function guarded<T>(name: string, args: Checked, check: () => Promise<T>, passed: (result: T) => boolean): Promise<T> {
  const recorder = currentAction()?.recorder;
  return recorder ? recordGuardrail(recorder, name, args.input ?? args.agentOutput, check, passed) : check();
}
