import { redacted } from "../credentials.js";
import { ProviderError } from "../failure.js";
import { McpConnection, type McpSettings } from "./mcp-connection.js";
import { type ToolAdapter, toolDispatch } from "./tool.js";

/** The tools of an MCP server, as `tools/list` gives them. */
export function mcpTools(settings: McpSettings): ToolAdapter {
  const connection = new McpConnection(settings);
  const list = () => connection.tools(toolDispatch(settings));
  return {
    type: "mcp",
    list,
    validate: () =>
      list().then(
        () => true,
        () => false,
      ),
    async call(tool, args) {
      const dispatch = toolDispatch(settings);
      const result = redacted(await connection.call(tool, args, dispatch), dispatch.redact);
      if (!result.isError) return result;
      const said = result.content.map((part) => (part.type === "text" ? part.text : "")).join(" ");
      throw new ProviderError("execution_failed", `the tool failed: ${said}`, { answered: true });
    },
    close: () => connection.close(),
  };
}
