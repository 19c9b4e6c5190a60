// Callbacks only watch: unlike middleware, they cannot change what a tool returns or throws.

import { BaseCallbackHandler, type CallbackHandlerMethods } from "@langchain/core/callbacks/base";
import type { Serialized } from "@langchain/core/load/serializable";
import { AIMessage, BaseMessage, ToolMessage } from "@langchain/core/messages";
import type { LLMResult } from "@langchain/core/outputs";
import { LRUCache } from "lru-cache";
import { modelDetails } from "../agents/model-details.js";
import { parsedOrText } from "../agents/network.js";
import {
  currentAction,
  type Ending,
  failure,
  type RecordedAction,
  type Recorder,
  type Step,
} from "../agents/run-recorder.js";
import { objectIn } from "../vendors/document.js";

interface Run {
  /** The run's action. A chain's internal steps are not recorded, and use the action of the nearest recorded run. */
  readonly action: RecordedAction;
  readonly isRecorded: boolean;
  /** The run has no parent, so its answer goes to the user. */
  readonly isOutermost: boolean;
}

/** Open runs by id. All handlers share it, so a run that has two is recorded once. */
const runs = new Map<string, Run>();
const ended = new LRUCache<string, true>({ max: 1000 });
/** A stream that its reader drops never reports an end. */
const maxOpenRuns = 50_000;

export function actionOfRun(runId: string | undefined): RecordedAction | undefined {
  return runs.get(runId ?? "")?.action;
}

type Arguments<Name extends keyof CallbackHandlerMethods> = Parameters<NonNullable<CallbackHandlerMethods[Name]>>;
type Metadata = Record<string, unknown> | undefined;

export class LedgerCallbacks extends BaseCallbackHandler {
  readonly name = "evidence-ledger";
  /** In the background, a tool could run before its request is recorded. */
  override awaitHandlers = true;
  readonly #recorder: () => Recorder;

  constructor(recorder: () => Recorder) {
    super();
    this.#recorder = recorder;
  }

  override copy(): this {
    return this;
  }

  /** LangChain passes the parent's id fourth and the run's name eighth, whatever its declared types say. */
  override handleChainStart(
    ...[chain, input, id, parentId, tags, metadata, , name]: Arguments<"handleChainStart">
  ): void {
    const parent = runs.get(parentId ?? "");
    const isNode = tags?.some((tag) => tag.startsWith("graph:step:")) && name === metadata?.langgraph_node;
    if (parent && (!isNode || name === "__start__")) runs.set(id, { ...parent, isRecorded: false });
    else
      this.#start(id, parentId, metadata, {
        kind: parent ? "other" : this.#topKind(),
        name: nameOf(chain, name),
        input,
      });
  }

  override handleChainEnd(output: unknown, id: string): void {
    end(id, { output }, answerOf(output));
  }

  override handleChatModelStart(...[, input, id, parentId, , , metadata]: Arguments<"handleChatModelStart">): void {
    this.#start(id, parentId, metadata, modelStep(input, metadata));
  }

  override handleLLMStart(...[, input, id, parentId, , , metadata]: Arguments<"handleLLMStart">): void {
    this.#start(id, parentId, metadata, modelStep(input, metadata));
  }

  override handleLLMEnd({ generations }: LLMResult, id: string): void {
    const [first] = generations.flat();
    const message = first && "message" in first && AIMessage.isInstance(first.message) ? first.message : undefined;
    const { usage_metadata: usage, response_metadata: about } = message ?? {};
    const llm = modelDetails({
      model: about?.model_name,
      inputTokens: usage?.input_tokens,
      outputTokens: usage?.output_tokens,
      cacheReadTokens: usage?.input_token_details?.cache_read,
      cacheWriteTokens: usage?.input_token_details?.cache_creation,
      finishReason: first?.generationInfo?.finish_reason ?? about?.stop_reason,
      calls: message?.tool_calls?.map(({ id, name }) => ({ callId: id, name })),
    });
    end(id, { output: generations, llm, callId: message?.id }, [first?.text, message?.tool_calls]);
  }

  override handleToolStart(
    ...[tool, text, id, parentId, , metadata, name, callId]: Arguments<"handleToolStart">
  ): void {
    const input = typeof text === "string" ? parsedOrText(text) : text;
    this.#start(id, parentId, metadata, { kind: "tool", name: nameOf(tool, name), callId, input });
  }

  override handleToolEnd(result: unknown, id: string, parentId?: string): void {
    this.#inferStart(id, parentId);
    if (!ToolMessage.isInstance(result)) end(id, { output: result });
    else
      end(id, { output: result.content, ...(result.status === "error" && { phase: "failed", cause: "tool_error" }) });
  }

  override handleToolError(error: unknown, id: string, parentId?: string): void {
    this.#inferStart(id, parentId);
    fail(error, id);
  }

  override handleRetrieverStart(
    ...[from, input, id, parentId, , metadata, name]: Arguments<"handleRetrieverStart">
  ): void {
    this.#start(id, parentId, metadata, { kind: "memory", name: nameOf(from, name), input });
  }

  override handleRetrieverEnd(output: unknown, id: string): void {
    end(id, { output });
  }

  override handleChainError = fail;
  override handleLLMError = fail;
  override handleRetrieverError = fail;

  /** LangChain skips a tool's start when it cannot write the arguments as JSON. */
  #inferStart(id: string, parentId: string | undefined): void {
    if (!ended.get(id)) this.#start(id, parentId, undefined, { kind: "tool", inferred: true });
  }

  #topKind(): Step["kind"] {
    return currentAction() ? "other" : "session";
  }

  #start(id: string, parentId: string | undefined, metadata: Metadata, step: Step): void {
    if (runs.has(id)) return;
    const parent = actionOfRun(parentId) ?? currentAction();
    const session = typeof metadata?.thread_id === "string" ? metadata.thread_id : undefined;
    const action = (actionOfRun(parentId)?.recorder ?? this.#recorder()).start({ ...step, session }, parent);
    runs.set(id, { action, isRecorded: true, isOutermost: parent === undefined });
    for (const oldest of runs.keys()) {
      if (runs.size <= maxOpenRuns) break;
      end(oldest, { phase: "unknown", cause: "never_ended" });
    }
  }
}

function end(id: string, ending: Ending, answer?: unknown): void {
  const run = runs.get(id);
  runs.delete(id);
  ended.set(id, true);
  if (!run?.isRecorded) return;
  if (run.isOutermost) {
    run.action.recorder.abandonUnder(run.action, "run_ended");
    run.action.sent(answer);
  }
  run.action.end(ending);
}

/** LangGraph also throws to pause for a person, and to jump to a parent graph. Neither is a failure. */
function fail(error: unknown, id: string): void {
  const { is_bubble_up: isControlFlow, interrupts } = objectIn(error);
  const run = runs.get(id);
  if (interrupts && isControlFlow && run?.isRecorded) run.action.decide("ask", "interrupt");
  end(id, !isControlFlow ? failure(error) : interrupts ? { phase: "unknown", cause: "interrupted" } : {});
}

function modelStep(input: unknown, metadata: Metadata): Step {
  const llm = modelDetails({ provider: metadata?.ls_provider, model: metadata?.ls_model_name });
  return { kind: "llm", name: llm.model, input, llm };
}

function nameOf(serialized: Serialized | undefined, runName: string | undefined): string | undefined {
  return runName ?? serialized?.name ?? serialized?.id?.at(-1);
}

/** What a result says to the user. A graph's whole state would include every tool result. */
export function answerOf(result: unknown): unknown {
  const { messages, output } = objectIn(result);
  const last: unknown = Array.isArray(messages) ? messages.at(-1) : (output ?? result);
  return BaseMessage.isInstance(last) ? last.text : (objectIn(last).content ?? last);
}
