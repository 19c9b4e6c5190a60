import { toolSummary } from "../../ingest/edge/details/summary.js";
import { longestSecret } from "../../ledger/vault/secret-patterns.js";
import type { Description } from "../sdk/facts.js";
import { objectIn } from "../vendors/document.js";

/** The details of one call. Only URLs are listed, because we cannot know what a server does with a path. */
export function mcpDetails(server: string | undefined, tool: string, input: unknown): Description {
  const summary = toolSummary({ name: tool, mcp: { server: server ?? "mcp", tool }, input }, []);
  const urls = Object.values(objectIn(input)).filter(
    (value): value is string => typeof value === "string" && /^https?:\/\/\S{1,2000}$/i.test(value),
  );
  // The ledger cuts the summary to one line, once it has redacted it.
  return { summary: summary.slice(0, 2 * longestSecret), urls };
}
