// A tool's input or output. The clients name an edit's fields differently, and all are shown as a diff.
import { structuredPatch } from "diff";
import { isObject } from "../../proto/fields.js";
import { objectsIn } from "../../proto/loose-json.js";
import type { Passage } from "./passage.js";

const pathFields = ["file_path", "filePath", "notebook_path", "path"];
const editFields = [
  ["old_string", "new_string"],
  ["oldString", "newString"],
  ["old_str", "new_str"],
  ["oldText", "newText"],
] as const;
const wholeFileFields = ["content", "file_text"];

/** Every field is shown, in a diff or under its own name. Only an input can be an edit. */
export function toolPassages(value: unknown, label: string, side: "input" | "output"): Passage[] {
  if (typeof value === "string")
    return [side === "input" && isPatch(value) ? patchPassage(label, value) : code(label, value)];
  if (!isObject(value)) return [code(label, JSON.stringify(value, null, 2) ?? "")];
  const rest = new Map(Object.entries(value));
  const passages = side === "input" ? takeEdits(rest) : [];
  const short: string[] = [];
  for (const [name, field] of rest) {
    const text = typeof field === "string" ? field : JSON.stringify(field, null, 2);
    if (side === "input" && isPatch(text)) passages.push(patchPassage(name, text));
    else if (text.includes("\n") || text.length > 100) passages.push(code(name, text));
    else short.push(`${name}: ${text || '""'}`);
  }
  return short.length > 0 || passages.length === 0 ? [...passages, code(label, short.join("\n"))] : passages;
}

/** Removes the fields that the diffs stand for. */
function takeEdits(fields: Map<string, unknown>): Passage[] {
  const textAt = (name: string): boolean => typeof fields.get(name) === "string";
  const take = (name: string): string => {
    const text = String(fields.get(name));
    fields.delete(name);
    return text;
  };
  const path = pathFields.find(textAt);
  if (path === undefined) return [];
  const pair = editFields.find((names) => names.every(textAt));
  if (pair) return [diffPassage(take(path), take(pair[0]), take(pair[1]))];
  const whole = wholeFileFields.find(textAt);
  if (whole) return [diffPassage(`${take(path)}, written whole`, "", take(whole))];
  const edits = objectsIn(fields.get("edits"));
  if (edits.length === 0) return [];
  const file = take(path);
  fields.delete("edits");
  return edits.flatMap((edit) => toolPassages({ [path]: file, ...edit }, file, "input"));
}

function diffPassage(label: string, before: string, after: string): Passage {
  const [old, fresh] = [before, after].map((text) => (text === "" || text.endsWith("\n") ? text : `${text}\n`));
  const signed = (sign: string, text = ""): string[] =>
    text
      .split("\n")
      .slice(0, -1)
      .map((line) => sign + line);
  // Diffing two long, different texts would freeze a page. Past the limit, the old text is shown and then the new.
  const hunks = structuredPatch("", "", old ?? "", fresh ?? "", "", "", { maxEditLength: 2000 })?.hunks ?? [];
  const lines =
    hunks.length > 0
      ? hunks.flatMap((hunk, place) => [...(place > 0 ? ["@@"] : []), ...hunk.lines])
      : [...signed("-", old), ...signed("+", fresh)];
  return { label, form: "diff", text: lines.join("\n") };
}

/** Whether a text is a patch in Codex's format, whose lines already start with "+" or "-". */
function isPatch(text: string): boolean {
  return text.startsWith("*** Begin Patch");
}

function patchPassage(label: string, text: string): Passage {
  return { label, form: "diff", text: text.trimEnd() };
}

function code(label: string, text: string): Passage {
  return { label, form: "code", text };
}
