import { hash } from "node:crypto";
import { actions } from "./actions.js";
import { alertNotes, alerts } from "./alerts.js";
import { capabilityReceipts } from "./capability-receipts.js";
import { captureTimeline } from "./capture-timeline.js";
import { connections } from "./connections.js";
import { decisions } from "./decisions.js";
import { detailEntries } from "./detail-entries.js";
import { evalResults } from "./eval-results.js";
import { events } from "./events.js";
import { hookHealth } from "./hook-health.js";
import { llmCalls, llmReports } from "./llm-calls.js";
import { mcpToolChanges, mcpTools } from "./mcp.js";
import { records } from "./records.js";
import { rejections } from "./rejections.js";
import { securityEvents } from "./security.js";
import { sessions } from "./sessions.js";
import type { ActionTable, EntryTable, Table } from "./table.js";
import { toolCoverage } from "./tool-coverage.js";
import { toolRequests } from "./tool-requests.js";

/** Every table and view. A view comes after what it reads. */
// biome-ignore format: one to a line
export const tables: readonly Table[] = [
  events,
  actions,
  llmReports,
  llmCalls,
  records,
  rejections,
  hookHealth,
  securityEvents,
  alertNotes,
  alerts,
  mcpTools,
  mcpToolChanges,
  decisions,
  connections,
  capabilityReceipts,
  toolRequests,
  toolCoverage,
  captureTimeline,
  sessions,
  evalResults,
  detailEntries,
];

/** Raise it when the same entries would give other rows under the same columns. */
const rowsVersion = 1;

export const schemaSql = [
  "CREATE SCHEMA internal",
  "CREATE TABLE internal.cursor (schema_version VARCHAR, origin VARCHAR, size BIGINT, root VARCHAR)",
  // Finding an action's earlier entries by a number is many times quicker than by its id, or by a key.
  "CREATE TABLE internal.steps (action_key BIGINT, log_index BIGINT)",
  ...tables.map(createSql),
].join(";\n");

/** A database with any other version is rebuilt from the log. */
export const schemaVersion = `${rowsVersion}-${hash("sha256", schemaSql).slice(0, 12)}`;

/** Under a run, `session_id` is the run's, and `client_session_id` the one that was logged. */
export function storedColumns(table: EntryTable | ActionTable): EntryTable["columns"] {
  return {
    ...table.columns,
    ...("rowOfAction" in table && { first_log_index: "BIGINT" }),
    ...("session_id" in table.columns && { client_session_id: "VARCHAR" }),
  };
}

function createSql(table: Table): string {
  if ("select" in table) return `CREATE VIEW ${table.name} AS ${table.select}`;
  const columns = Object.entries(storedColumns(table));
  return `CREATE TABLE ${table.name} (${columns.map(([name, type]) => `"${name}" ${type}`).join(", ")})`;
}
