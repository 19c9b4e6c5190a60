// Describes a provider's tools from a table of where each one's input names commands, paths and URLs.
import type { ToolUse } from "../../ingest/edge/hooks/provider.js";
import { braces } from "../../ingest/edge/shell/braces.js";
import { describeShell } from "../../ingest/edge/shell/describe.js";
import { Unreviewable } from "../../ingest/edge/shell/step.js";
import type { ActionClass } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import { guessNamed } from "./named-in-input.js";

type Input = Record<string, unknown>;
/** A key of the input, or a function that finds the values in it. */
type Pick = string | ((input: Input) => readonly string[]);

export interface ToolShape {
  /** A call with a command takes its class from that instead. */
  readonly actionClass?: ActionClass | ((input: Input) => ActionClass);
  readonly shell?: Pick;
  readonly hasTerminal?: true;
  readonly folder?: Pick;
  /** An input that is plain text counts as the value of this key. */
  readonly textIs?: string;
  readonly reads?: Pick;
  readonly writes?: Pick;
  readonly urls?: Pick;
  /** A call is still valid if it gives no command, path or URL. */
  readonly optional?: true;
}

export type ToolTable = Readonly<Record<string, ToolShape>>;

/** For tools that touch nothing outside the conversation. */
export function harmless(...names: readonly string[]): ToolTable {
  return Object.fromEntries(names.map((name) => [name, { actionClass: "read_only" }]));
}

/** A resource of an MCP server may be a file of this machine, or a page on the web. */
export const mcpResource: ToolShape = {
  actionClass: "read_only",
  urls: ({ uri }) => stringsOf(uri).flatMap((one) => /(?:^|:)((?:file|https?):.*)/is.exec(one)?.[1] ?? []),
  optional: true,
};

export function describeTool(table: ToolTable, name: string, input: unknown, mcp?: ToolUse["mcp"]): ToolUse {
  const shape = !mcp && Object.hasOwn(table, name) ? table[name] : undefined;
  const use = { name, mcp, input: input ?? null, commands: [] };
  if (!shape) return { ...use, actionClass: "unclassified", ...guessNamed(mcp?.tool ?? name, input) };

  const fields = shape.textIs && typeof input === "string" ? { [shape.textIs]: input } : objectOf(input);
  const values = (pick: Pick | undefined): readonly string[] =>
    typeof pick === "function" ? pick(fields) : stringsOf(pick && fields[pick]);
  const shell = typeof shape.shell === "string" ? textOf(fields[shape.shell]) : shape.shell?.(fields)[0];
  const named = { reads: values(shape.reads), writes: values(shape.writes), urls: values(shape.urls) };
  const mustName = !shape.optional && (shape.shell ?? shape.reads ?? shape.writes ?? shape.urls) !== undefined;
  const { actionClass = "unclassified", hasTerminal } = shape;
  return {
    ...use,
    shell,
    hasTerminal,
    folder: values(shape.folder)[0],
    ...named,
    isUnreadable: mustName && shell === undefined && Object.values(named).flat().length === 0,
    ...(shell === undefined
      ? { actionClass: typeof actionClass === "function" ? actionClass(fields) : actionClass }
      : describeShell(shell)),
  };
}

/** A search reads its folder, and whatever its file patterns name below it. */
export function searched(folderKey: string, patternKey: string): (input: Input) => string[] {
  return (input) => {
    const folder = textOf(input[folderKey]) || ".";
    // One value may list several patterns, between spaces or commas.
    const listed = stringsOf(input[patternKey]).flatMap((text) => text.split(/\s+/));
    const patterns = expanded(listed)?.flatMap((text) => text.split(","));
    const wanted = patterns?.filter((pattern) => pattern !== "" && !pattern.startsWith("!"));
    // A pattern that starts with a slash may be a full path, or start at the folder.
    return wanted
      ? [folder, ...wanted.flatMap((one) => [`${folder}/${one}`, ...(one.startsWith("/") ? [one] : [])])]
      : [];
  };
}

/**
 * Expands the braces in patterns. It returns undefined if there are too many, and the call then counts as unreadable.
 */
export function expanded(patterns: readonly string[]): string[] | undefined {
  try {
    return patterns.length > 256 || patterns.some(({ length }) => length > 4096) ? undefined : patterns.flatMap(braces);
  } catch (error) {
    if (error instanceof Unreviewable) return undefined;
    throw error;
  }
}

export function textOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function millisOf(value: unknown): number | undefined {
  return typeof value === "number" && Number.isFinite(value) && value >= 0 ? value : undefined;
}

export function objectOf(value: unknown): Input {
  return isObject(value) ? value : {};
}

export function stringsOf(value: unknown): string[] {
  return [value].flat().filter((item): item is string => typeof item === "string" && item !== "");
}
