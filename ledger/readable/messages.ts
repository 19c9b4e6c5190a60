// The messages of a model call. The vendors' blocks differ in their field names, and little else.

import { isObject } from "../../proto/fields.js";
import { parsedJson } from "../../proto/json.js";
import { objectIn, objectsIn, textIn } from "../../proto/loose-json.js";
import { inBackground, type Passage } from "./passage.js";
import { toolPassages } from "./tool-values.js";

type Json = Record<string, unknown>;

const speakers = new Map([
  ["user", "User"],
  ["assistant", "Assistant"],
  ["model", "Assistant"],
  ["system", "System"],
  ["developer", "System"],
  ["tool", "Tool result"],
]);

/** A request repeats the conversation so far. What is new in it is what follows the model's last turn. */
export function requestPassages(request: Json): Passage[] {
  const conversation = request.messages ?? request.contents ?? request.input ?? request.prompt;
  const messages =
    typeof conversation === "string" ? [{ role: "user", content: conversation }] : objectsIn(conversation);
  if (messages.length === 0) return [];
  const fresh = messages.findLastIndex(isModels) + 1;
  const system = request.system ?? request.instructions ?? objectIn(request.systemInstruction).parts;
  return [
    ...contentPassages("System", system).map(inBackground),
    ...messages.flatMap((message, place) =>
      messagePassages(message, "User").map((passage) =>
        (place < fresh && fresh < messages.length) || passage.label === "System" ? inBackground(passage) : passage,
      ),
    ),
  ];
}

/** A whole reply, in any vendor's form. */
export function replyPassages(reply: Json): Passage[] {
  const messages = [
    ...objectsIn(reply.choices).map((choice) => objectIn(choice.message ?? { content: choice.text })),
    ...objectsIn(reply.candidates).map((candidate) => objectIn(candidate.content)),
    ...objectsIn(reply.output ?? []),
    ...objectsIn([objectIn(reply.output).message]),
    ...(reply.content === undefined ? [] : [{ content: reply.content }]),
  ];
  const error = textIn(objectIn(reply.error).message);
  return [
    ...messages.flatMap((message) => messagePassages(message, "Assistant")),
    ...(error ? [prose("Error", error)] : []),
  ];
}

function isModels({ role, type }: Json): boolean {
  return speakers.get(String(role)) === "Assistant" || /_call$|^reasoning$/.test(String(type));
}

function messagePassages(message: Json, usual: string): Passage[] {
  const speaker = speakers.get(String(message.role)) ?? usual;
  // The Responses API lists calls and their results beside the messages.
  if (message.type !== undefined && message.type !== "message") return blockPassages(speaker, message);
  const passages = [
    ...contentPassages("Thinking", message.reasoning_content ?? message.reasoning).map(inBackground),
    ...contentPassages(speaker, message.content ?? message.parts),
    ...contentPassages("Refusal", message.refusal),
    ...objectsIn(message.tool_calls).flatMap((call) => callPassages(objectIn(call.function ?? call.custom))),
  ];
  return message.role === "tool" ? passages.map(asCode) : passages;
}

function contentPassages(speaker: string, content: unknown): Passage[] {
  if (typeof content === "string") return content === "" ? [] : [prose(speaker, content)];
  return objectsIn(content).flatMap((block) => blockPassages(speaker, block));
}

function blockPassages(speaker: string, block: Json): Passage[] {
  const type = String(block.type);
  const thinking = block.thought === true ? block.text : type === "reasoning" ? block.summary : block.thinking;
  if (thinking !== undefined) return contentPassages("Thinking", thinking).map(inBackground);
  if (typeof (block.text ?? block.refusal) === "string") return contentPassages(speaker, block.text ?? block.refusal);
  const call = block.functionCall ?? block.toolUse ?? (/tool_use$|_call$/.test(type) ? block : undefined);
  if (isObject(call)) return callPassages(call);
  const result =
    block.functionResponse ?? block.toolResult ?? (/^tool_result$|_call_output$/.test(type) ? block : undefined);
  if (isObject(result)) {
    const value = result.content ?? result.output ?? result.response;
    return Array.isArray(value)
      ? contentPassages("Tool result", value).map(asCode)
      : labelled(value, "Tool result", "output");
  }
  // An image, a file or something newer. That it was there is still worth knowing.
  const name = textIn(block.type) ?? Object.keys(block).join(", ");
  return [{ label: speaker, form: "code", text: `[${name}: see the raw bytes]` }];
}

function callPassages(call: Json): Passage[] {
  const given = call.input ?? call.args ?? call.arguments ?? call.action ?? {};
  const label = `Calls ${textIn(call.name) ?? textIn(call.type) ?? "a tool"}`;
  return labelled(typeof given === "string" ? (parsedJson(given) ?? given) : given, label, "input");
}

/** A tool's input or output, each of whose fields says whose it is. */
function labelled(value: unknown, label: string, side: "input" | "output"): Passage[] {
  return toolPassages(value, label, side).map((passage) =>
    passage.label === label ? passage : { ...passage, label: `${label}: ${passage.label}` },
  );
}

function prose(label: string, text: string): Passage {
  return { label, form: "prose", text };
}

function asCode(passage: Passage): Passage {
  return { ...passage, form: "code" };
}
