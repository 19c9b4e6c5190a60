import { entryTable, type View } from "./table.js";

/** Each tool definition that the MCP proxy saw. A row with no tool is the digest of a whole list. */
export const mcpTools = entryTable({
  name: "mcp_tools",
  columns: {
    log_index: "BIGINT",
    agent: "VARCHAR",
    action_id: "VARCHAR",
    server: "VARCHAR",
    tool: "VARCHAR",
    digest: "VARCHAR",
    recorded_at: "TIMESTAMP",
    machine_id: "VARCHAR",
  },
  rowsOfEntry({ index, agent, machine, channel, recordedAtMicros, event }) {
    if (channel !== "proxy" || (event.cause !== "mcp_tool" && event.cause !== "mcp_tool_list")) return [];
    return [
      {
        log_index: index,
        agent,
        action_id: event.actionId,
        server: event.tool?.server,
        tool: event.cause === "mcp_tool" ? event.name : undefined,
        digest: event.outputDigest,
        recorded_at: recordedAtMicros,
        machine_id: machine,
      },
    ];
  },
});

/** Each machine has digest keys of its own, so definitions compare only within one. */
export const mcpToolChanges: View = {
  name: "mcp_tool_changes",
  select: `
    SELECT *, lag(digest) OVER (PARTITION BY agent, machine_id, coalesce(nullif(server, ''), action_id), tool ORDER BY log_index) AS previous_digest
    FROM mcp_tools QUALIFY digest <> previous_digest`,
};
