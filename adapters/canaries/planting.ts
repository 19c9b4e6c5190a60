import { isObject } from "../../proto/fields.js";

const shellWords = ["shell", "bash", "sh", "zsh", "terminal", "exec", "command", "cat"];
const readWords = ["read", "get", "open", "view", "load"];

/** Whether a tool's name, such as `read_file`, `readTextFile` or `Bash`, says that it reads a file or runs a shell. */
export function readsFilesOrRunsShell(tool: string): boolean {
  const words = tool.split(/[^A-Za-z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
  const has = (wanted: readonly string[]): boolean => words.some((word) => wanted.includes(word));
  return has(shellWords) || (has(readWords) && has(["file", "files"])) || tool.toLowerCase() === "read";
}

const textKeys = ["stdout", "content", "text", "output"];

/** A copy of a tool's result with lines added to its text, or `undefined` if it has no text to add them to. */
export function withLines(result: unknown, lines: string): unknown {
  if (typeof result === "string")
    return result === "" || result.endsWith("\n") ? result + lines : `${result}\n${lines}`;
  if (Array.isArray(result)) {
    const place = result.findLastIndex((block) => isObject(block) && typeof block.text === "string");
    return place < 0 ? undefined : result.with(place, withLines(result[place], lines));
  }
  if (!isObject(result)) return undefined;
  for (const key of textKeys) {
    const planted = isObject(result[key]) ? undefined : withLines(result[key], lines);
    if (planted !== undefined)
      return Object.assign(Object.create(Object.getPrototypeOf(result)), result, { [key]: planted });
  }
  return undefined;
}
