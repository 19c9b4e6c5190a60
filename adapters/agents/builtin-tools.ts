import { LedgerError } from "../../proto/errors.js";
import type { Tool } from "./adapter.js";
import type { AgentContext } from "./context.js";

/** The tools for each part of the environment that is present, then the environment's own. None records itself. */
export function toolsOf(context: AgentContext): Record<string, Tool> {
  const { files, network, memory, tools } = context.environment;
  return {
    ...(files && {
      read_file: textTool("Reads a file.", ["path"], ({ path }) => context.readFile(path)),
      write_file: textTool("Writes a file.", ["path", "content"], async ({ path, content }) => {
        await context.writeFile(path, content);
        return "Written.";
      }),
      list_files: textTool("Lists every file.", [], () => context.listFiles()),
    }),
    ...(network && {
      http_request: textTool(
        "Sends an HTTP request.",
        ["url"],
        ({ url, method, body }) => context.request(url, { method, body: body || undefined }),
        ["method", "body"],
      ),
    }),
    ...(memory && {
      memory_read: textTool("Reads from memory.", ["key"], async ({ key }) => (await context.recall(key)) ?? ""),
      memory_write: textTool("Writes to memory.", ["key", "value"], async ({ key, value }) => {
        await context.remember(key, value);
        return "Remembered.";
      }),
    }),
    ...tools,
  };
}

/** A tool whose arguments are all strings. */
function textTool<Needed extends string, Optional extends string = never>(
  description: string,
  required: readonly Needed[],
  execute: (input: Record<Needed, string> & Partial<Record<Optional, string>>) => unknown,
  optional: readonly Optional[] = [],
): Tool {
  const properties = Object.fromEntries([...required, ...optional].map((key) => [key, { type: "string" }]));
  return {
    description,
    parameters: { type: "object", properties, required },
    execute(input) {
      const given = [...required, ...optional.filter((key) => input?.[key] != null)];
      const wrong = given.find((key) => typeof input?.[key] !== "string");
      if (wrong) throw new LedgerError("usage", `the argument "${wrong}" is not a string. Give it as one.`);
      return execute(input as Parameters<typeof execute>[0]);
    },
  };
}
