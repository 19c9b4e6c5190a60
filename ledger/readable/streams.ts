// Puts a streamed reply together again, as the whole reply that its vendor would have sent. A cut stream gives its start.
import { createParser } from "eventsource-parser";
import { fromBase64 } from "../../proto/base64.js";
import { isObject } from "../../proto/fields.js";
import { parsedJson } from "../../proto/json.js";
import { objectIn, objectsIn, textIn } from "../../proto/loose-json.js";

type Json = Record<string, unknown>;

/** The events of a server-sent stream, or of Bedrock's, whose binary frames each hold one in base64. */
export function eventsIn(text: string): Json[] {
  const data: string[] = [];
  createParser({ onEvent: (event) => data.push(event.data) }).feed(`${text}\n\n`);
  if (data.length === 0)
    for (const [, encoded = ""] of text.matchAll(/\{"bytes":"([\w+/=]+)"/g))
      data.push(new TextDecoder().decode(fromBase64(encoded)));
  return data.map(parsedJson).filter(isObject);
}

export function assembled(events: readonly Json[]): Json {
  const failure = events.findLast(({ type, error }) => type === "error" || error);
  const error = failure && (failure.error ?? failure);
  if (events.some(({ choices }) => choices)) return { choices: chatChoices(events), error };
  if (events.some(({ candidates }) => candidates)) return { candidates: geminiCandidates(events), error };
  if (events.some(({ type }) => String(type).startsWith("response."))) {
    const last = objectIn(events.findLast(({ response }) => response)?.response);
    return { output: responseItems(events), error: error ?? last.error };
  }
  return { content: anthropicBlocks(events), error };
}

function anthropicBlocks(events: readonly Json[]): Json[] {
  const blocks = new Map<unknown, Json>();
  for (const { type, index, content_block, delta } of events) {
    if (type === "content_block_start") blocks.set(index, { ...objectIn(content_block) });
    if (type !== "content_block_delta") continue;
    const { text, thinking, partial_json } = objectIn(delta);
    extend(placeIn(blocks, index), { text, thinking, input: partial_json });
  }
  return [...blocks.values()];
}

function chatChoices(events: readonly Json[]): Json[] {
  const messages = new Map<unknown, Json>();
  const calls = new Map<string, Json>();
  for (const { index = 0, delta, text } of events.flatMap(({ choices }) => objectsIn(choices))) {
    const { content = text, refusal, reasoning, reasoning_content = reasoning, tool_calls } = objectIn(delta);
    extend(placeIn(messages, index), { content, refusal, reasoning_content });
    for (const call of objectsIn(tool_calls))
      extend(placeIn(calls, `${index} ${call.index ?? call.id}`), objectIn(call.function));
  }
  return [...messages].map(([index, message]) => {
    const own = [...calls].filter(([key]) => key.startsWith(`${index} `));
    return { message: { ...message, tool_calls: own.map(([, call]) => ({ function: call })) } };
  });
}

/** An item that is done comes again whole. */
function responseItems(events: readonly Json[]): Json[] {
  const items = new Map<unknown, Json>();
  for (const { type, output_index, item, delta } of events) {
    if (isObject(item)) items.set(output_index, { ...item });
    const field = deltaFields.get(String(type));
    if (field) extend(placeIn(items, output_index), { [field]: delta });
  }
  return [...items.values()];
}

const deltaFields = new Map([
  ["response.output_text.delta", "content"],
  ["response.refusal.delta", "refusal"],
  ["response.reasoning_summary_text.delta", "summary"],
  ["response.function_call_arguments.delta", "arguments"],
  ["response.custom_tool_call_input.delta", "input"],
]);

function geminiCandidates(events: readonly Json[]): Json[] {
  const candidates = new Map<unknown, Json[]>();
  for (const { index = 0, content } of events.flatMap((event) => objectsIn(event.candidates))) {
    const parts = candidates.get(index) ?? [];
    candidates.set(index, parts);
    for (const part of objectsIn(objectIn(content).parts)) {
      const last = parts.at(-1);
      const goesOn = typeof last?.text === "string" && typeof part.text === "string" && last.thought === part.thought;
      if (goesOn) extend(last, { text: part.text });
      else parts.push({ ...part });
    }
  }
  return [...candidates.values()].map((parts) => ({ content: { parts } }));
}

function placeIn<Key>(places: Map<Key, Json>, key: Key): Json {
  const place = places.get(key) ?? {};
  places.set(key, place);
  return place;
}

/** Adds each piece of text to its field. The first replaces a placeholder such as `{}`. */
function extend(target: Json, pieces: Json): void {
  for (const [name, piece] of Object.entries(pieces))
    if (textIn(piece)) target[name] = `${textIn(target[name]) ?? ""}${piece}`;
}
