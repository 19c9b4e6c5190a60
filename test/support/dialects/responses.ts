import { blocks, type Dialect, halves, named, type Turn, textOf } from "./dialect.js";

function whole({ serial, model, text, calls, usage }: Turn): any {
  const content = [{ type: "output_text", text, annotations: [] }];
  const items = calls.map(({ id, name, input }, place) => ({
    id: `fc_${serial}_${place}`,
    call_id: id,
    name,
    ...(typeof input === "string"
      ? { type: "custom_tool_call", input }
      : { type: "function_call", arguments: JSON.stringify(input) }),
  }));
  const output = items.length > 0 ? items : [{ type: "message", id: `msg_${serial}`, role: "assistant", content }];
  return {
    id: `resp_${serial}`,
    object: "response",
    created_at: 1,
    status: "completed",
    model,
    output: output.map((item) => ({ ...item, status: "completed" })),
    usage: usage && {
      input_tokens: usage.input,
      output_tokens: usage.output,
      total_tokens: usage.input + usage.output,
      input_tokens_details: { cached_tokens: usage.cached },
      output_tokens_details: { reasoning_tokens: 0 },
    },
  };
}

function eventsOfItem(item: any, output_index: number): object[] {
  const at = { item_id: item.id, output_index };
  const part = item.content?.[0];
  const opened = part ? { content: [] } : { arguments: "" };
  const deltas = part
    ? [
        { type: "response.content_part.added", ...at, content_index: 0, part: { ...part, text: "" } },
        ...halves(part.text).map((delta) => ({ type: "response.output_text.delta", ...at, content_index: 0, delta })),
        { type: "response.content_part.done", ...at, content_index: 0, part },
      ]
    : halves(item.arguments ?? "").map((delta) => ({ type: "response.function_call_arguments.delta", ...at, delta }));
  return [
    { type: "response.output_item.added", output_index, item: { ...item, ...opened, status: "in_progress" } },
    ...deltas,
    { type: "response.output_item.done", output_index, item },
  ];
}

export const responses: Dialect = {
  name: "responses",
  path: /\/responses$/,
  idPrefix: "call_mock",
  read({ input = [], tools = [] }) {
    const items: any[] = typeof input === "string" ? [{ role: "user", content: input }] : input;
    return {
      tools: tools.map((tool: any) => tool.name ?? tool.type),
      userText: textOf(items.filter((item) => item.role === "user").flatMap((item) => blocks(item.content))),
      callsMade: items.filter((item) => /^(function|custom_tool)_call$/.test(item.type)).length,
      results: items
        .filter((item) => /_call_output$/.test(item.type))
        .map((item) => ({ id: item.call_id, content: item.output })),
    };
  },
  shell: (command, tools) =>
    tools.includes("exec_command")
      ? { name: "exec_command", input: { cmd: command } }
      : { name: "shell_command", input: { command } },
  whole,
  stream(turn) {
    const response = whole(turn);
    return [
      { type: "response.created", response: { ...response, status: "in_progress", output: [], usage: null } },
      ...response.output.flatMap(eventsOfItem),
      { type: "response.completed", response },
    ].map((event, sequence_number) => named({ ...event, sequence_number }));
  },
};
