// Content as a person reads it. This is a reading aid, and the bytes are the evidence. It is pure, so a browser runs it too.

import type { Kind } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import { parsedJson } from "../../proto/json.js";
import { objectsIn } from "../../proto/loose-json.js";
import { changeRole, decodeChange } from "../commits/change.js";
import { decodeDetails, isDetailRole } from "../details/format.js";
import { replyPassages, requestPassages } from "./messages.js";
import type { Passage } from "./passage.js";
import { assembled, eventsIn } from "./streams.js";
import { toolPassages } from "./tool-values.js";

/** None where the bytes read best as they are. `kind` is that of the event that refers to them. */
export function passagesOf(kind: Kind, role: string | undefined, bytes: Uint8Array): Passage[] {
  if (isDetailRole(role)) return detailPassages(bytes);
  if (role === changeRole) return changePassages(bytes);
  if (role !== "request" && role !== "response") return [];
  const text = new TextDecoder().decode(bytes);
  try {
    const value = parsedJson(text);
    if (kind !== "llm")
      return role === "request"
        ? toolPassages(value ?? text, "Input", "input")
        : toolPassages(value ?? text, "Output", "output");
    if (role === "request") return isObject(value) ? requestPassages(value) : [];
    // Without `alt=sse`, Gemini streams an array.
    return replyPassages(isObject(value) ? value : assembled(value === undefined ? eventsIn(text) : objectsIn(value)));
  } catch (error) {
    // The content is untrusted, and may be nested deeply enough to overflow the stack.
    if (error instanceof RangeError) return [];
    throw error;
  }
}

function changePassages(bytes: Uint8Array): Passage[] {
  const change = decodeChange(bytes);
  if (!change) return [];
  const { path, before = "no file", after = "no file" } = change;
  return [{ label: "File", form: "code", text: `${path}\nbefore ${before}\nafter  ${after}` }];
}

function detailPassages(bytes: Uint8Array): Passage[] {
  const details = decodeDetails(bytes) ?? {};
  const { prompt, summary, command, cwd, branch, files = [], hosts = [], commits = [] } = details;
  const facts = [
    ...files.map(({ access, path }) => `${access} ${path}`),
    ...(details.outside ?? []).map((path) => `changed by no call ${path}`),
    ...(details.unnamed ?? []).map((path) => `protected ${path}`),
    ...hosts.map(({ host }) => `reach ${host}`),
    ...commits.map(({ id, subject = "" }) => `commit ${id} ${subject}`),
    ...(cwd ? [`in ${cwd}${branch ? `, on ${branch}` : ""}`] : []),
  ];
  const passages: Passage[] = [
    { label: "User", form: "prose", text: prompt ?? "" },
    { label: command === undefined ? "Summary" : "Command", form: "code", text: command ?? summary ?? "" },
    { label: "Where", form: "code", text: facts.join("\n") },
  ];
  return passages.filter(({ text }) => text !== "");
}
