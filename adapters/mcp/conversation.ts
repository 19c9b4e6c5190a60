// Follows the messages between a client and a server, and records the tool calls among them.
// It reads both the protocol of 2026-07-28 and the older ones, which begin with `initialize`.

import { canonicalJson } from "../../proto/canonical-json.js";
import { boundedName } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import type { RecordedAction } from "../agents/run-recorder.js";
import { objectIn, textIn } from "../vendors/document.js";
import { ToolCall } from "./call.js";
import { mcpDetails } from "./details.js";
import { type Drill, drillResult, drillToolList } from "./drills.js";
import type { Message, Tap } from "./message-pipe.js";
import { ToolList } from "./tool-list.js";

/** What to do with the reply to a request. */
interface Awaited {
  readonly call?: ToolCall;
  onReply(reply: Message): Promise<Message | undefined> | undefined;
}

export interface Watching {
  /** The server's own action. */
  readonly server: RecordedAction;
  /** The default is the name that the server gives itself. */
  readonly name?: string | undefined;
  readonly drills: readonly Drill[];
  /** Each call's details go to the vault. */
  readonly keepsDetails?: boolean | undefined;
  /** The action that a request was sent under, where the client is in this process. */
  parentOf?(params: Message): RecordedAction | undefined;
}

export interface Conversation {
  readonly fromClient: Tap;
  readonly fromServer: Tap;
  /** Marks every call that has no reply as `unknown`. */
  abandon(cause: string): void;
}

export function converse({ server, name, drills, keepsDetails, parentOf }: Watching): Conversation {
  /** By the JSON of the request's id, since 1 and "1" are different ids. */
  const awaited = new Map<string, Awaited>();
  /** Calls that the server runs as tasks, by task id. */
  const tasks = new Map<unknown, ToolCall>();
  /** Calls that wait to be sent again with the input that the server asked for, by `retryKey`. */
  const parked = new Map<string, ToolCall[]>();
  /** In the older protocols the server asks a person by a request of its own. These are by that request's id. */
  const questions = new Map<string, ToolCall>();
  const toolList = new ToolList(server);
  let serverName = name;

  function learnName(result: unknown): void {
    const { serverInfo, _meta: meta } = objectIn(result);
    const given = textIn(objectIn(objectIn(meta)["io.modelcontextprotocol/serverInfo"] ?? serverInfo).name);
    serverName ??= given && boundedName(given);
  }

  function startCall(id: unknown, params: Message): ToolCall {
    const tool = textIn(params.name) ?? "";
    const callId = typeof id === "string" || typeof id === "number" ? String(id) : undefined;
    const facts = { name: tool, callId, input: params.arguments ?? {}, tool: { type: "mcp", server: serverName } };
    const details = keepsDetails ? mcpDetails(serverName, tool, facts.input) : undefined;
    const action = server.recorder.start({ kind: "tool", ...facts, details }, parentOf?.(params) ?? server);
    return new ToolCall(action, tool, () => serverName);
  }

  /** The parked call that a request takes up again, if it does. */
  function resumed(params: Message): ToolCall | undefined {
    if (params.inputResponses === undefined && params.requestState === undefined) return undefined;
    const key = retryKey(params, params.requestState);
    const [call, ...others] = parked.get(key) ?? [];
    if (others.length > 0) parked.set(key, others);
    else parked.delete(key);
    return call;
  }

  async function onCallReply(call: ToolCall, params: Message, reply: Message): Promise<Message | undefined> {
    const { resultType = "complete", requestState, taskId, task, content } = objectIn(reply.result);
    if (resultType === "input_required") {
      const key = retryKey(params, requestState);
      parked.set(key, [...(parked.get(key) ?? []), call]);
    } else if (resultType === "task") tasks.set(taskId, call);
    else if (resultType !== "complete") call.end({ phase: "unknown", cause: "result_type_unknown" });
    else if (isObject(task) && content === undefined) tasks.set(task.taskId, call);
    else return settle(call, reply);
    return undefined;
  }

  async function settle(call: ToolCall, reply: Message): Promise<Message | undefined> {
    // The outcome is the server's own, whatever a drill adds to it.
    call.settle(reply);
    const { result } = reply;
    return drills.length > 0 && isObject(result) ? drillResult(drills, call.action, call.tool, result) : undefined;
  }

  /** In the older protocols a completed task has no result yet: the client fetches it with `tasks/result`. */
  function onTaskStatus(task: Message): Promise<Message | undefined> | undefined {
    const { taskId, status, result, error } = task;
    const call = tasks.get(taskId);
    const hasResult = status === "completed" && isObject(result);
    if (!call || !(hasResult || status === "failed" || status === "cancelled")) return undefined;
    tasks.delete(taskId);
    if (hasResult) return settle(call, { result }).then((drilled) => drilled && { ...task, result: drilled });
    if (status === "failed") call.end({ phase: "failed", cause: "task_failed", output: error });
    else call.end({ phase: "unknown", cause: "cancelled" });
    return undefined;
  }

  function onRequest({ id, method }: Message, params: Message): Awaited | undefined {
    switch (method) {
      case "tools/list":
        return {
          onReply({ result }) {
            if (!isObject(result)) return undefined;
            toolList.addPage(serverName ?? "", result, !params.cursor);
            return drillToolList(drills, server, result);
          },
        };
      case "tools/call": {
        const call = resumed(params) ?? startCall(id, params);
        call.answered(Object.values(objectIn(params.inputResponses)));
        if (id === undefined) return void call.end({ phase: "unknown", cause: "no_request_id" });
        return { call, onReply: (reply) => onCallReply(call, params, reply) };
      }
      case "tasks/result": {
        const call = tasks.get(params.taskId);
        tasks.delete(params.taskId);
        return call && { call, onReply: (reply) => settle(call, reply) };
      }
      case "tasks/update":
        return void tasks.get(params.taskId)?.answered(Object.values(objectIn(params.inputResponses)));
      case "tasks/cancel":
      case "tasks/get":
        return { onReply: ({ result }) => onTaskStatus(objectIn(result)) };
      case "notifications/cancelled":
        // The server may have run it all the same, and a reply that still comes settles it.
        awaited.get(JSON.stringify(params.requestId))?.call?.end({ phase: "unknown", cause: "cancelled" });
    }
    return undefined;
  }

  const openCalls = (): ToolCall[] => [...[...awaited.values()].flatMap(({ call }) => call ?? []), ...tasks.values()];

  /** The server's own requests and notifications, whose ids are its own. */
  function onServerMessage({ id, method, params }: Message): Promise<Message | undefined> | undefined {
    if (method === "notifications/tasks" || method === "notifications/tasks/status")
      return onTaskStatus(objectIn(params));
    if (method !== "elicitation/create") return undefined;
    // The question does not name its call, so we can attribute it only when exactly one call is open.
    const [only, other] = openCalls();
    if (only && !other) questions.set(JSON.stringify(id), only);
    return undefined;
  }

  const missed =
    (from: string): Tap["missed"] =>
    (cause) => {
      // A server that prints its log on stdout would otherwise fill the ledger.
      if (from === "server" && cause === "message_not_json") return;
      void server.note({ kind: "system", name: from, cause });
    };

  return {
    abandon(cause) {
      for (const call of openCalls()) call.end({ phase: "unknown", cause });
      for (const call of [...parked.values()].flat()) call.end({ phase: "unknown", cause: "input_required" });
    },
    fromClient: {
      missed: missed("client"),
      see(message) {
        const id = JSON.stringify(message.id);
        if (typeof message.method !== "string") {
          questions.get(id)?.answered([message.result]);
          return void questions.delete(id);
        }
        const next = onRequest(message, objectIn(message.params));
        if (message.id === undefined) return undefined;
        const earlier = awaited.get(id);
        // No reply can be tied to either of two open requests with one id.
        if (earlier) for (const one of [earlier, next]) one?.call?.end({ phase: "unknown", cause: "id_reused" });
        awaited.set(id, (!earlier && next) || { onReply: () => undefined });
        return undefined;
      },
    },
    fromServer: {
      missed: missed("server"),
      see(message) {
        if (message.method !== undefined)
          return onServerMessage(message)?.then((params) => params && { ...message, params });
        learnName(message.result);
        const id = JSON.stringify(message.id);
        const request = awaited.get(id);
        awaited.delete(id);
        return request?.onReply(message)?.then((result) => result && { ...message, result });
      },
    },
  };
}

/** A retry has a new id. It repeats the call's name and arguments, and the state that the server gave it. */
function retryKey({ name, arguments: input }: Message, state: unknown): string {
  return canonicalJson([name ?? null, input ?? {}, state ?? null]);
}
