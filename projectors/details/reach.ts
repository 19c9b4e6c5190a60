// Whether a query reads details. Their tables are on a query's search path only if this says so.
import type { DuckDBInstance } from "@duckdb/node-api";
import { isObject } from "../../proto/fields.js";
import { requireReadOnly } from "../sql/guard.js";
import { detailsCatalog, detailViews } from "./schema.js";

/** `names` is for a query that only lists the tables. */
export type Reach = "none" | "names" | "rows";

export async function reachOf(instance: DuckDBInstance, sql: string): Promise<Reach> {
  const connection = await instance.connect();
  const nodes = [...nodesOf(await requireReadOnly(connection, sql).finally(() => connection.closeSync()))];
  const lower = (value: unknown): string => (typeof value === "string" ? value.toLowerCase() : "");
  const names = nodes.flatMap((node) => [node.catalog_name, node.schema_name, node.table_name].map(lower));
  if (names.some((name) => name.includes(detailsCatalog))) return "rows";
  const named = detailViews.filter((view) => names.includes(view));
  // A query may give one of these names to a WITH clause of its own, and then it cannot reach that table.
  const defined = nodes.map((node) => lower(node.key));
  if (named.length > 0) return named.every((view) => defined.includes(view)) ? "none" : "rows";
  return names.includes('"tables"') ? "names" : "none";
}

function* nodesOf(tree: unknown): Generator<Record<string, unknown>> {
  if (typeof tree !== "object" || tree === null) return;
  if (isObject(tree)) yield tree;
  for (const child of Object.values(tree)) yield* nodesOf(child);
}
