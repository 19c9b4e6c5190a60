// Finds the paths and URLs in the input of an unknown tool, such as an MCP tool. We can only guess from the names of
// the tool and its keys.
import type { ToolUse } from "../../ingest/edge/hooks/provider.js";
import { isObject } from "../../proto/fields.js";

type Named = Pick<ToolUse, "reads" | "writes" | "urls" | "isUnreadable">;

/** These match keys and tool names once they are in snake case. */
const pathKey =
  /(^|_)(paths?|files?|filenames?|filepaths?|dirs?|director(y|ies)|folders?|source|src|dest|destination)$/;
const sourceKey = /^(source|src|from|input)(_|$)/;
const proseKey = /(^|_)(content|text|body|message|description|prompt|query|pattern|title|comment|string)s?$/;
const changes =
  /(^|_)(write|edit|move|rename|delete|remove|save|append|patch|replace|mkdir|copy|download)(_|$)|(create|update)_(\w+_)?(file|dir|folder)/;
const url = /^(https?|wss?|s?ftp|ssh|file):\S*$/i;
/** More than this many paths and URLs cannot be judged in time. */
const maxNamed = 4096;

const snakeCase = (name: string): string => name.replace(/(?<=[a-z\d])(?=[A-Z])|[-. ]/g, "_").toLowerCase();

export function guessNamed(tool: string, input: unknown): Named {
  const verb = snakeCase(tool.slice(0, 256));
  const [isChange, isCopy] = [changes.test(verb), /(^|_)(copy|download)(_|$)/.test(verb)];
  const named = { reads: [] as string[], writes: [] as string[], urls: [] as string[] };
  const pending: [key: string, value: unknown][] = [["", input]];
  for (const [key, value] of pending) {
    if (Array.isArray(value)) for (const item of value) pending.push([key, item]);
    else if (isObject(value))
      for (const [name, item] of Object.entries(value)) pending.push([snakeCase(name.slice(0, 64)), item]);
    else if (typeof value !== "string" || value === "" || proseKey.test(key)) continue;
    else if (url.test(value.trim())) {
      if (isChange && /^file:/i.test(value)) named.writes.push(value.replace(/^file:(\/\/[^/]*)?/i, ""));
      else named.urls.push(value.trim());
    } else if (value.length <= 4096 && !value.includes("\n")) {
      const [isPath, isSource] = [pathKey.test(key), sourceKey.test(key)];
      if (isPath && isChange && !(isCopy && isSource)) named.writes.push(value);
      if (isPath ? !isChange || isSource : /^(~|\.{0,2})\/\S*$/.test(value)) named.reads.push(value);
    }
  }
  const isUnreadable = Object.values(named).flat().length > maxNamed;
  return isUnreadable ? { reads: [], writes: [], urls: [], isUnreadable } : { ...named, isUnreadable };
}
