import type { Model, ModelRequest, ModelResponse, StreamEvent } from "@openai/agents";
import { modelDetails } from "../../agents/model-details.js";
import { parsedOrText } from "../../agents/network.js";
import type { RecordedAction } from "../../agents/run-recorder.js";
import { currentAction } from "../../agents/run-recorder.js";
import { noteRejected } from "./approvals.js";

const recorded = new WeakSet<Model>();

/** The SDK has no hook for model calls, so the model itself is wrapped. */
export function recordedModel(model: Model, name?: string): Model {
  if (recorded.has(model)) return model;
  const llm = modelDetails({ model: name ?? Reflect.get(model, "_model") });

  function start({ systemInstructions, input }: ModelRequest): RecordedAction | undefined {
    const run = currentAction();
    if (run) noteRejected(run, input);
    return run?.recorder.start({ kind: "llm", name: llm.model, input: { systemInstructions, input }, llm });
  }

  const wrapped = overriding(model, {
    async getResponse(request) {
      const action = start(request);
      try {
        const response = await model.getResponse(request);
        if (action) end(action, response, response.responseId);
        return response;
      } catch (error) {
        action?.fail(error);
        throw error;
      }
    },
    async *getStreamedResponse(request): AsyncGenerator<StreamEvent> {
      const action = start(request);
      try {
        for await (const event of model.getStreamedResponse(request)) {
          if (action && event.type === "response_done") end(action, event.response, event.response.id);
          yield event;
        }
      } catch (error) {
        action?.fail(error);
        throw error;
      } finally {
        action?.end({ phase: "unknown", cause: "stream_ended" });
      }
    },
  });
  recorded.add(wrapped);
  return wrapped;
}

type Reply = Pick<ModelResponse, "output"> & { readonly usage: { inputTokens: number; outputTokens: number } };

function end(action: RecordedAction, { output, usage }: Reply, callId: string | undefined): void {
  const calls = output.filter((item) => item.type === "function_call");
  // The SDK gives zeros where the vendor reported nothing.
  const { inputTokens, outputTokens } =
    usage?.inputTokens > 0 ? usage : { inputTokens: undefined, outputTokens: undefined };
  // The vendor runs hosted tools, such as its web search, inside the model call.
  for (const item of output.filter((item) => item.type === "hosted_tool_call")) {
    const input = item.arguments ? parsedOrText(item.arguments) : item.providerData;
    const call = action.recorder.start(
      { kind: "tool", name: item.name, callId: item.id, input, inferred: true },
      action,
    );
    call.end({
      phase: item.status === "completed" || item.status === "failed" ? item.status : "unknown",
      output: item.output,
    });
  }
  action.end({ output, callId, llm: modelDetails({ inputTokens, outputTokens, calls }) });
}

/** The same object, with some methods replaced. The rest run on the original, whose private fields they need. */
export function overriding<T extends object>(target: T, methods: Partial<T>): T {
  return new Proxy(target, {
    get(_, key) {
      const value: unknown = Reflect.get(Object.hasOwn(methods, key) ? methods : target, key);
      return typeof value === "function" && key !== "constructor" ? value.bind(target) : value;
    },
    set: (_, key, value) => Reflect.set(target, key, value),
  });
}
