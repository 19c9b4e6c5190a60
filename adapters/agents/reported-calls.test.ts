import { expect, test } from "vitest";
import { structuredCalls, textCallPatterns, textCalls } from "./reported-calls.js";

test("calls are read from each vendor's format, with their results, and definitions are not calls", () => {
  const chat = { id: "a", type: "function", function: { name: "chat", arguments: '{"n":1}' } };
  const reply = {
    tools: [{ type: "function", function: { name: "defined", parameters: {} } }],
    messages: [{ tool_calls: [chat] }, { role: "tool", tool_call_id: "a", content: "one" }],
    output: [{ type: "function_call", id: "fc", call_id: "b", name: "responses", arguments: "{broken" }],
    content: [
      { type: "tool_use", id: "c", name: "anthropic", input: { nested: chat } },
      { type: "tool_result", tool_use_id: "c", content: "no", is_error: true },
    ],
    summary: [chat],
  };
  expect(structuredCalls(reply)).toEqual([
    { name: "chat", callId: "a", input: { n: 1 }, result: { output: "one", failed: false } },
    { name: "responses", callId: "b", input: "{broken" },
    { name: "anthropic", callId: "c", input: { nested: chat }, result: { output: "no", failed: true } },
  ]);
});

test("calls are read from free text in order, and prose about tools is not a call", () => {
  const text = [
    "I could use a tool (maybe). Calling tool `search(cats (big))`.",
    'Action: read_file\r\nAction Input: {"path":"a"}\r',
    '<tool_call>{"name": "sum", "arguments": {"a": {"b": 1}}}</tool_call>',
  ].join("\n");
  expect(textCalls(text, textCallPatterns).map(({ name, input }) => [name, input])).toEqual([
    ["search", "cats (big)"],
    ["read_file", { path: "a" }],
    ["sum", { a: { b: 1 } }],
  ]);
  expect(textCalls("RUN a; RUN b", [/RUN (?<name>\w)/]).map(({ name }) => name)).toEqual(["a", "b"]);
});
