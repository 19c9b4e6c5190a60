import { blocks, type Dialect, data, halves, type Turn, textOf } from "./dialect.js";

const head = ({ serial, model }: Turn, object: string) => ({ id: `chatcmpl-${serial}`, object, created: 1, model });
const finishOf = ({ calls }: Turn) => (calls.length > 0 ? "tool_calls" : "stop");
const usageOf = ({ usage }: Turn) =>
  usage
    ? {
        prompt_tokens: usage.input,
        completion_tokens: usage.output,
        total_tokens: usage.input + usage.output,
        prompt_tokens_details: { cached_tokens: usage.cached },
      }
    : undefined;

export const chat: Dialect = {
  name: "chat",
  path: /\/chat\/completions$/,
  idPrefix: "call_mock",
  read({ messages = [], tools = [] }) {
    const of = (role: string): any[] => messages.filter((message: any) => message.role === role);
    return {
      tools: tools.map((tool: any) => tool.function?.name),
      userText: textOf(of("user").flatMap((message) => blocks(message.content))),
      callsMade: of("assistant").flatMap((message) => message.tool_calls ?? []).length,
      results: of("tool").map((message) => ({ id: message.tool_call_id, content: message.content })),
    };
  },
  shell: (command) => ({ name: "shell", input: { command } }),
  whole(turn) {
    const calls = turn.calls.map(({ id, name, input }) => ({
      id,
      type: "function",
      function: { name, arguments: JSON.stringify(input) },
    }));
    const said = calls.length > 0 ? { content: null, tool_calls: calls } : { content: turn.text };
    const choice = { index: 0, message: { role: "assistant", ...said }, finish_reason: finishOf(turn) };
    return { ...head(turn, "chat.completion"), choices: [choice], usage: usageOf(turn) };
  },
  stream(turn, body) {
    const chunk = (rest: object) => data({ ...head(turn, "chat.completion.chunk"), ...rest });
    const step = (delta: object, finish_reason: string | null = null) =>
      chunk({ choices: [{ index: 0, delta, finish_reason }] });
    // The arguments of parallel calls are interleaved.
    const argumentHalves = [0, 1].flatMap((half) =>
      turn.calls.map(({ input }, index) =>
        step({ tool_calls: [{ index, function: { arguments: halves(JSON.stringify(input))[half] } }] }),
      ),
    );
    return [
      step({ role: "assistant", content: "" }),
      ...(turn.calls.length > 0 ? [] : halves(turn.text).map((content) => step({ content }))),
      ...turn.calls.map(({ id, name }, index) =>
        step({ tool_calls: [{ index, id, type: "function", function: { name, arguments: "" } }] }),
      ),
      ...argumentHalves,
      step({}, finishOf(turn)),
      // Like OpenAI's, a stream reports usage only when asked to.
      ...(turn.usage && body.stream_options?.include_usage ? [chunk({ choices: [], usage: usageOf(turn) })] : []),
      "data: [DONE]\n\n",
    ];
  },
};
