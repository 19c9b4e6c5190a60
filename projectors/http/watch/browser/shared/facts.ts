import type { TimelineEntry } from "../../../../../ledger/verify/report.js";
import { dollars, plural, size, span, words } from "./format.js";

/** What a reader wants to know of a step at a glance. */
export function highlightsOf({ event, late }: TimelineEntry): string[] {
  const { tool, llm, decision, process, rejection, record } = event;
  return [
    record?.type,
    tool?.actionClass && words(tool.actionClass),
    ...(tool?.commands ?? []),
    ...(decision?.reasons ?? []).map(words),
    llm?.inputTokens !== undefined && `${plural(llm.inputTokens, "token")} in`,
    llm?.outputTokens !== undefined && `${plural(llm.outputTokens, "token")} out`,
    llm?.costUsd !== undefined && dollars(llm.costUsd),
    ...(llm?.toolRequests ?? []).map(({ name }) => `asks for ${name}`),
    process?.exitCode !== undefined && `exit ${process.exitCode}`,
    process?.signal,
    rejection && `refused: ${words(rejection.code ?? "")}`,
    event.cause && words(event.cause),
    event.durationMs !== undefined && `took ${span(event.durationMs)}`,
    event.outputBytes !== undefined && `${size(event.outputBytes)} of output`,
    event.inferred && "inferred",
    late && "from the spool",
  ].filter((text) => typeof text === "string");
}

/** Every field of a value, under its dotted path. */
export function fieldsOf(value: unknown, path = ""): [path: string, text: string][] {
  if (typeof value !== "object" || value === null) return value === undefined ? [] : [[path, String(value)]];
  return Object.entries(value).flatMap(([name, inner]) => fieldsOf(inner, path ? `${path}.${name}` : name));
}
