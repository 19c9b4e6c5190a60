// Follows the messages between a client and a server, and records the tool calls among them.

import { boundedName } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import type { RecordedAction } from "../agents/recorded-action.js";
import { objectIn } from "../vendors/document.js";
import { type Drill, drillResult, drillToolList } from "./drills.js";
import type { Message, Tap } from "./relay.js";
import { ToolList } from "./tool-list.js";

interface Call {
  readonly action: RecordedAction;
  readonly tool: string;
}

/** What to do with the reply to a request. */
interface Awaited {
  readonly call?: Call;
  onReply(reply: Message): Promise<Message | undefined> | undefined;
}

export interface Watching {
  /** The server's own action. */
  readonly server: RecordedAction;
  /** The default is the name that the server gives itself. */
  readonly name?: string | undefined;
  readonly drills: readonly Drill[];
  /** The action that a request was sent under, where the client is in this process. */
  parentOf?(params: Message): RecordedAction | undefined;
}

export interface Conversation {
  readonly fromClient: Tap;
  readonly fromServer: Tap;
  /** Marks every call that has no reply as `unknown`. */
  abandon(cause: string): void;
}

export function converse({ server, name, drills, parentOf }: Watching): Conversation {
  /** By the JSON of the request's id, since 1 and "1" are different ids. */
  const awaited = new Map<string, Awaited>();
  /** Calls that the server runs as tasks, by task id. */
  const tasks = new Map<unknown, Call>();
  const toolList = new ToolList(server);
  let serverName = name;

  async function settle(call: Call, { result, error }: Message): Promise<Message | undefined> {
    const { action, tool } = call;
    if (!isObject(result)) return void action.end({ phase: "failed", cause: "rpc_error", output: error ?? result });
    if (isObject(result.task) && result.content === undefined) return void tasks.set(result.task.taskId, call);
    // The outcome is the server's own, whatever a drill adds to it.
    action.end({ output: result, ...(result.isError === true && { phase: "failed", cause: "tool_error" }) });
    return drills.length > 0 ? drillResult(drills, action, tool, result) : undefined;
  }

  function onTaskStatus(task: unknown): undefined {
    const { taskId, status } = objectIn(task);
    if (status === "failed") tasks.get(taskId)?.action.end({ phase: "failed", cause: "task_failed" });
    if (status === "cancelled") tasks.get(taskId)?.action.end({ phase: "unknown", cause: "cancelled" });
    if (status === "failed" || status === "cancelled") tasks.delete(taskId);
  }

  function onRequest({ id, method }: Message, params: Message): Awaited | undefined {
    switch (method) {
      case "initialize":
        return {
          onReply({ result }) {
            const given = objectIn(objectIn(result).serverInfo).name;
            if (typeof given === "string") serverName ??= boundedName(given);
            return undefined;
          },
        };
      case "tools/list":
        return {
          onReply({ result }) {
            if (!isObject(result)) return undefined;
            toolList.addPage(serverName ?? "", result, !params.cursor);
            return drillToolList(drills, server, result);
          },
        };
      case "tools/call": {
        const tool = typeof params.name === "string" ? params.name : "";
        const callId = typeof id === "string" || typeof id === "number" ? String(id) : undefined;
        const facts = { name: tool, callId, input: params.arguments ?? {}, tool: { type: "mcp", server: serverName } };
        const call = { action: server.recorder.start({ kind: "tool", ...facts }, parentOf?.(params) ?? server), tool };
        if (id === undefined) return void call.action.end({ phase: "unknown", cause: "no_request_id" });
        return { call, onReply: (reply) => settle(call, reply) };
      }
      case "tasks/result": {
        const call = tasks.get(params.taskId);
        tasks.delete(params.taskId);
        return call && { call, onReply: (reply) => settle(call, reply) };
      }
      case "tasks/get":
      case "tasks/cancel":
        return { onReply: ({ result }) => onTaskStatus(result) };
      case "notifications/cancelled":
        // The server may have run it all the same, and a reply that still comes settles it.
        awaited.get(JSON.stringify(params.requestId))?.call?.action.end({ phase: "unknown", cause: "cancelled" });
    }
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
      const open = [...[...awaited.values()].map(({ call }) => call), ...tasks.values()];
      for (const call of open) call?.action.end({ phase: "unknown", cause });
    },
    fromClient: {
      missed: missed("client"),
      see(message) {
        if (typeof message.method !== "string") return undefined;
        const next = onRequest(message, objectIn(message.params));
        if (message.id === undefined) return undefined;
        const id = JSON.stringify(message.id);
        const earlier = awaited.get(id);
        // No reply can be tied to either of two open requests with one id.
        if (earlier) for (const one of [earlier, next]) one?.call?.action.end({ phase: "unknown", cause: "id_reused" });
        awaited.set(id, (!earlier && next) || { onReply: () => undefined });
        return undefined;
      },
    },
    fromServer: {
      missed: missed("server"),
      see(message) {
        if (message.method === "notifications/tasks/status") onTaskStatus(message.params);
        // The server's own requests have ids of their own.
        if (message.method !== undefined) return undefined;
        const id = JSON.stringify(message.id);
        const request = awaited.get(id);
        awaited.delete(id);
        return request?.onReply(message)?.then((result) => result && { ...message, result });
      },
    },
  };
}
