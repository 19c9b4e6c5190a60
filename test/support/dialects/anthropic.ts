import { blocks, type Dialect, halves, named, type Turn, textOf } from "./dialect.js";

function whole({ serial, model, text, calls, usage }: Turn): any {
  return {
    id: `msg_${serial}`,
    type: "message",
    role: "assistant",
    model,
    content: calls.length > 0 ? calls.map((call) => ({ type: "tool_use", ...call })) : [{ type: "text", text }],
    stop_reason: calls.length > 0 ? "tool_use" : "end_turn",
    stop_sequence: null,
    // Anthropic counts cached tokens apart from the others.
    usage: usage && {
      input_tokens: usage.input - usage.cached,
      cache_read_input_tokens: usage.cached,
      cache_creation_input_tokens: 0,
      output_tokens: usage.output,
    },
  };
}

function eventsOfBlock(block: any, index: number): object[] {
  const isText = block.type === "text";
  const deltas = isText
    ? halves(block.text).map((text) => ({ type: "text_delta", text }))
    : halves(JSON.stringify(block.input)).map((partial_json) => ({ type: "input_json_delta", partial_json }));
  return [
    { type: "content_block_start", index, content_block: { ...block, ...(isText ? { text: "" } : { input: {} }) } },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
}

export const anthropic: Dialect = {
  name: "anthropic",
  path: /\/messages$/,
  idPrefix: "toolu_mock",
  read({ messages = [], tools = [] }) {
    const of = (role: string): any[] =>
      messages.filter((message: any) => message.role === role).flatMap((message: any) => blocks(message.content));
    return {
      tools: tools.map((tool: any) => tool.name),
      userText: textOf(of("user")),
      callsMade: of("assistant").filter((block) => block.type === "tool_use").length,
      results: of("user")
        .filter((block) => block.type === "tool_result")
        .map((block) => ({ id: block.tool_use_id, content: block.content })),
    };
  },
  shell: (command, tools) => ({ name: tools.includes("bash") ? "bash" : "Bash", input: { command } }),
  whole,
  stream(turn) {
    const { content, stop_reason, usage, ...message } = whole(turn);
    const opening = { ...message, content: [], stop_reason: null, usage: usage && { ...usage, output_tokens: 1 } };
    return [
      { type: "message_start", message: opening },
      ...content.flatMap(eventsOfBlock),
      {
        type: "message_delta",
        delta: { stop_reason, stop_sequence: null },
        usage: usage && { output_tokens: usage.output_tokens },
      },
      { type: "message_stop" },
    ].map(named);
  },
};
