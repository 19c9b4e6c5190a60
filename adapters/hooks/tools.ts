// Describes a provider's tools from a table of where each one's input names commands, paths and URLs.
import type { ToolUse } from "../../ingest/edge/hooks/provider.js";
import { describeShell } from "../../ingest/edge/shell/describe.js";
import type { ActionClass } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";

type Input = Record<string, unknown>;
/** A key of the input, or a function that finds the values in it. */
type Pick = string | ((input: Input) => readonly string[]);

export interface ToolShape {
  /** A shell tool's class comes from its command instead. */
  readonly actionClass?: ActionClass;
  readonly shell?: string;
  readonly folder?: string;
  readonly reads?: Pick;
  readonly writes?: Pick;
  readonly urls?: Pick;
  /** A call may name none of these. */
  readonly optional?: true;
}

export type ToolTable = Readonly<Record<string, ToolShape>>;

/** For tools that touch nothing outside the conversation. */
export function harmless(...names: readonly string[]): ToolTable {
  return Object.fromEntries(names.map((name) => [name, { actionClass: "read_only" }]));
}

export function describeTool(table: ToolTable, name: string, input: unknown, mcp?: ToolUse["mcp"]): ToolUse {
  const shape: ToolShape = (!mcp && Object.hasOwn(table, name) && table[name]) || {};
  const fields = objectOf(input);
  const values = (pick: Pick | undefined): readonly string[] =>
    typeof pick === "function" ? pick(fields) : stringsOf(pick && fields[pick]);
  const shell = shape.shell && textOf(fields[shape.shell]);
  const named = { reads: values(shape.reads), writes: values(shape.writes), urls: values(shape.urls) };
  const mustName = !shape.optional && (shape.shell ?? shape.reads ?? shape.writes ?? shape.urls) !== undefined;
  return {
    name,
    mcp,
    input: input ?? null,
    shell,
    folder: values(shape.folder)[0],
    ...named,
    isUnreadable: mustName && shell === undefined && Object.values(named).flat().length === 0,
    ...(shell === undefined
      ? { actionClass: shape.actionClass ?? "unclassified", commands: [] }
      : describeShell(shell)),
  };
}

/** A search reads its folder, and whatever its file patterns name below it. */
export function searched(folderKey: string, patternKey: string): Pick {
  return (input) => {
    const folder = textOf(input[folderKey]) || ".";
    const patterns = stringsOf(input[patternKey]).filter((pattern) => !pattern.startsWith("!"));
    return [folder, ...patterns.map((pattern) => (pattern.startsWith("/") ? pattern : `${folder}/${pattern}`))];
  };
}

export function textOf(value: unknown): string | undefined {
  return typeof value === "string" ? value : undefined;
}

export function objectOf(value: unknown): Input {
  return isObject(value) ? value : {};
}

export function stringsOf(value: unknown): string[] {
  return [value].flat().filter((item): item is string => typeof item === "string" && item !== "");
}
