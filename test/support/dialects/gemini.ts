import { type Dialect, data, halves, type Turn, textOf } from "./dialect.js";

function chunk({ serial, model, usage }: Turn, parts: object[], isLast: boolean) {
  const counts = usage && {
    promptTokenCount: usage.input,
    candidatesTokenCount: usage.output,
    totalTokenCount: usage.input + usage.output,
    cachedContentTokenCount: usage.cached || undefined,
  };
  return {
    responseId: `resp_${serial}`,
    modelVersion: model,
    candidates: [{ index: 0, content: { role: "model", parts }, finishReason: isLast ? "STOP" : undefined }],
    usageMetadata: (isLast && counts) || undefined,
  };
}

function whole(turn: Turn) {
  const calls = turn.calls.map(({ id, name, input }) => ({ functionCall: { id: id ?? undefined, name, args: input } }));
  return chunk(turn, calls.length > 0 ? calls : [{ text: turn.text }], true);
}

export const gemini: Dialect = {
  name: "gemini",
  path: /:(streamG|g)enerateContent$/,
  idPrefix: "gcall_mock",
  read({ contents = [], tools = [] }) {
    const of = (role: string): any[] =>
      contents.filter((content: any) => content.role === role).flatMap((content: any) => content.parts ?? []);
    return {
      tools: tools.flatMap((tool: any) => tool.functionDeclarations ?? []).map((declared: any) => declared.name),
      userText: textOf(of("user")),
      callsMade: of("model").filter((part) => part.functionCall).length,
      results: of("user")
        .filter((part) => part.functionResponse)
        .map(({ functionResponse }) => ({ id: functionResponse.id, content: functionResponse.response })),
    };
  },
  shell: (command) => ({ name: "run_shell_command", input: { command } }),
  whole,
  stream: (turn) =>
    turn.calls.length > 0
      ? [data(whole(turn))]
      : halves(turn.text).map((text, place) => data(chunk(turn, [{ text }], place === 1))),
};
