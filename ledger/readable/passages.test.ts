import { expect, test } from "vitest";
import { anthropic } from "../../test/support/dialects/anthropic.js";
import { chat } from "../../test/support/dialects/chat.js";
import { gemini } from "../../test/support/dialects/gemini.js";
import { responses } from "../../test/support/dialects/responses.js";
import { passagesOf } from "./passages.js";

const read = (kind: "llm" | "tool", role: string, value: unknown) =>
  passagesOf(kind, role, Buffer.from(typeof value === "string" ? value : JSON.stringify(value))).map(
    ({ label, text, isBackground }) => `${isBackground ? "(earlier) " : ""}${label} | ${text}`,
  );
const turn = { model: "m", serial: 1, usage: { input: 3, output: 2, cached: 0 } };
const said = { ...turn, text: "Grüße 😀\n<b>done</b>", calls: [] };
const called = {
  ...turn,
  text: "",
  calls: [
    { id: "a", name: "Bash", input: { command: "npm test" } },
    { id: "b", name: "Edit", input: { file_path: "a.js", old_string: "one", new_string: "two" } },
  ],
};

test.for([anthropic, chat, responses, gemini])("a reply of $name reads the same, streamed or whole", (dialect) => {
  for (const [reply, expected] of [
    [said, [`Assistant | ${said.text}`]],
    [called, ["Calls Bash | command: npm test", "Calls Edit: a.js | -one\n+two"]],
  ] as const) {
    const stream = dialect.stream(reply as any, {}).join("");
    for (const body of [dialect.whole(reply as any), stream, stream.replaceAll("\n", "\r\n")])
      expect(read("llm", "response", body)).toEqual(expected);
  }
});

test.for([anthropic, chat, responses, gemini])("a cut stream of $name gives its start", (dialect) => {
  const stream = dialect.stream({ ...said, text: "AAAABBBB" }, {}).join("");
  expect(read("llm", "response", stream.slice(0, stream.indexOf("BBBB")))).toEqual(["Assistant | AAAA"]);
});

test("Bedrock's frames, Gemini's array and a vendor's error are read too", () => {
  const events = anthropic.stream(said, {}).map((event) => /data: (.*)/.exec(event)![1]!);
  const frames = events.map(
    (event) => `\0\0\0\x10:event-type{"bytes":"${Buffer.from(event).toString("base64")}","p":"abc"}\xff`,
  );
  expect(read("llm", "response", frames.join(""))).toEqual([`Assistant | ${said.text}`]);
  const chunks = ["a", "b"].map((text) => ({ candidates: [{ content: { parts: [{ text }] } }] }));
  expect(read("llm", "response", chunks)).toEqual(["Assistant | ab"]);
  expect(read("llm", "response", { error: { message: "Overloaded" } })).toEqual(["Error | Overloaded"]);
});

const call = { name: "ls", arguments: '{"dir":"."}' };
test.for([
  {
    system: [{ type: "text", text: "Be brief" }],
    messages: [
      { role: "user", content: "List" },
      { role: "assistant", content: [{ type: "tool_use", name: "ls", input: { dir: "." } }] },
      { role: "user", content: [{ type: "tool_result", content: [{ type: "text", text: "a.js" }] }] },
    ],
  },
  {
    messages: [
      { role: "system", content: "Be brief" },
      { role: "user", content: "List" },
      { role: "assistant", content: null, tool_calls: [{ function: call }] },
      { role: "tool", content: "a.js" },
    ],
  },
  {
    instructions: "Be brief",
    input: [
      { type: "message", role: "user", content: [{ type: "input_text", text: "List" }] },
      { type: "function_call", ...call },
      { type: "function_call_output", output: "a.js" },
    ],
  },
  {
    systemInstruction: { parts: [{ text: "Be brief" }] },
    contents: [
      { role: "user", parts: [{ text: "List" }] },
      { role: "model", parts: [{ functionCall: { name: "ls", args: { dir: "." } } }] },
      { role: "user", parts: [{ functionResponse: { name: "ls", response: "a.js" } }] },
    ],
  },
])("request %# shows what is new in it, with the rest in the background", (request) => {
  expect(read("llm", "request", request)).toEqual([
    "(earlier) System | Be brief",
    "(earlier) User | List",
    "(earlier) Calls ls | dir: .",
    "Tool result | a.js",
  ]);
});

test.for([
  [
    { file_path: "a", old_string: "x\ny", new_string: "x\nz", replace_all: true },
    ["a |  x\n-y\n+z", "Input | replace_all: true"],
  ],
  [{ filePath: "a", oldString: "x", newString: "" }, ["a | -x"]],
  [{ file_path: "a", content: "x\ny\n" }, ["a, written whole | +x\n+y"]],
  [
    {
      file_path: "a",
      edits: [
        { old_string: "1", new_string: "2" },
        { old_string: "3", new_string: "4" },
      ],
    },
    ["a | -1\n+2", "a | -3\n+4"],
  ],
  [
    { command: "*** Begin Patch\n*** Add File: a\n+x\n*** End Patch\n" },
    ["command | *** Begin Patch\n*** Add File: a\n+x\n*** End Patch"],
  ],
  [{ command: "a\nb", timeout: 5 }, ["command | a\nb", "Input | timeout: 5"]],
] as const)("the tool input %j keeps every field", ([input, expected]) => {
  expect(read("tool", "request", input)).toEqual(expected);
});

test("what is not understood is named or left as bytes, and never dropped in silence", () => {
  expect(read("llm", "request", { messages: [{ role: "user", content: [{ type: "image" }] }] })).toEqual([
    "User | [image: see the raw bytes]",
  ]);
  for (const body of ['{"messages":[{"role":"us', "<html>502</html>", "", "null", "[1]"])
    for (const role of ["request", "response"]) expect(read("llm", role, body)).toEqual([]);
  expect(read("tool", "request", `${'{"a":'.repeat(50_000)}1${"}".repeat(50_000)}`)).toEqual([]);
});
