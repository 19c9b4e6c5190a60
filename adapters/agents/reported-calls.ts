// Reads the tool calls that an agent reports in its reply.
import { isObject } from "../../proto/fields.js";
import { parsedOrText } from "./network.js";
import type { Recorder } from "./run-recorder.js";

export interface ReportedCall {
  readonly name: string;
  readonly input: unknown;
  readonly callId: string | undefined;
  /** It was read from free text. */
  readonly inferred?: boolean;
  /** Present if the reply also says how the call ended. */
  readonly result?: { readonly output: unknown; readonly failed: boolean } | undefined;
}

export function recordReported(recorder: Recorder, calls: readonly ReportedCall[]): void {
  for (const { result, ...call } of calls) {
    const action = recorder.start({ kind: "tool", ...call });
    if (result) action.end({ phase: result.failed ? "failed" : "completed", output: result.output });
    else action.end({ phase: "unknown", cause: "outcome_not_reported" });
  }
}

type Node = Record<string, unknown>;

/** The calls in the formats of OpenAI (chat and responses) and Anthropic, wherever in the reply they are. */
export function structuredCalls(reply: unknown): ReportedCall[] {
  const calls: ReportedCall[] = [];
  const results = new Map<unknown, ReportedCall["result"]>();
  const stack = [reply];
  while (stack.length > 0) {
    const node = stack.pop();
    if (typeof node !== "object" || node === null) continue;
    const call = isObject(node) ? callOf(node) : undefined;
    const result = isObject(node) ? resultOf(node) : undefined;
    if (call) calls.push(call);
    else if (result) results.set(...result);
    else for (const member of Object.values(node).reverse()) stack.push(member);
  }
  // A reply may give one call twice, in its history and in a summary.
  const distinct = new Map(calls.map((call, place) => [call.callId ? JSON.stringify(call) : place, call]));
  return [...distinct.values()].map((call) => ({
    ...call,
    result: call.callId ? results.get(call.callId) : undefined,
  }));
}

function callOf(node: Node): ReportedCall | undefined {
  const isFlat = node.type === "function_call" || node.type === "tool_use" || node.type === "server_tool_use";
  const inner = isFlat ? node : (node.function ?? node.function_call);
  // A tool's definition has a name too, but no arguments.
  if (!isObject(inner) || typeof inner.name !== "string" || !(isFlat || "arguments" in inner)) return undefined;
  const input = typeof inner.arguments === "string" ? parsedOrText(inner.arguments) : (inner.arguments ?? inner.input);
  const id = node.call_id ?? node.id;
  return { name: inner.name, input, callId: typeof id === "string" && id !== "" ? id : undefined };
}

function resultOf(node: Node): [callId: unknown, ReportedCall["result"]] | undefined {
  if (node.type === "tool_result") return [node.tool_use_id, { output: node.content, failed: node.is_error === true }];
  if (node.type === "function_call_output") return [node.call_id, { output: node.output, failed: false }];
  return node.role === "tool" ? [node.tool_call_id, { output: node.content, failed: false }] : undefined;
}

/** Each pattern has the group `name`, and may have `input`. */
export const textCallPatterns: readonly RegExp[] = [
  /^[ \t]*Action:[ \t]*(?<name>[\w.-]{1,64})[ \t]*\r?\n[ \t]*Action Input:(?<input>.*)/gm,
  /\b(?:[Cc]alling|[Cc]alled|[Ii]nvoking|[Uu]sing|[Rr]unning) (?:the )?(?:tool|function):? `?(?<name>[\w.-]{1,64})`?\((?<input>.{0,4096}?)\)(?![^\s.,;`])/g,
  /<tool_call>\s*\{\s*"name":\s*"(?<name>[\w.-]{1,64})",\s*"arguments":(?<input>[^<]{0,65536})\}\s*<\/tool_call>/g,
];

export function textCalls(text: string, patterns: readonly RegExp[]): ReportedCall[] {
  return patterns
    .flatMap((pattern) => [...text.matchAll(pattern.global ? pattern : new RegExp(pattern, `${pattern.flags}g`))])
    .sort((one, other) => one.index - other.index)
    .flatMap(({ groups }) =>
      groups?.name
        ? [{ name: groups.name, input: parsedOrText(groups.input?.trim() ?? ""), callId: undefined, inferred: true }]
        : [],
    );
}
