import { describe, expect, test } from "vitest";
import { classify, generate, greeting, trialOf } from "../../../test/support/intents.js";

/** A vendor's reply: text, a structured answer, or a call to a tool. */
const replies = {
  openai: ({ text, answer, tool, stop = "stop" }: any) => {
    const tool_calls = tool && [{ function: { name: tool, arguments: '{"title":"Fix"}' } }];
    const message = { content: text ?? JSON.stringify(answer), tool_calls };
    return {
      choices: [{ message, finish_reason: { cut: "length", refused: "content_filter" }[stop as string] ?? stop }],
    };
  },
  anthropic: ({ text, answer, tool, stop }: any) => ({
    content: [
      text === undefined
        ? { type: "tool_use", name: tool ?? "structured_answer", input: answer ?? { title: "Fix" } }
        : { type: "text", text },
    ],
    stop_reason: { cut: "max_tokens", refused: "refusal" }[stop as string],
    usage: { input_tokens: 1, output_tokens: 1 },
  }),
};

const labelled = (...ids: string[]) => ({ index: 0, labels: ids.map((id) => ({ id })) });

describe.each(["openai", "anthropic"] as const)("%s", (name) => {
  async function answered(intent: any, reply: any) {
    const trial = await trialOf(name);
    trial.vendor.inject({ body: replies[name](reply) });
    return trial.execute(intent);
  }

  test.each([
    ["a refusal", generate(), { text: "No.", stop: "refused" }, /refused/],
    ["a truncated answer", generate(), { text: "Once upon", stop: "cut" }, /cut off/],
    ["an empty answer", generate(), { text: "" }, /empty/],
    ["an answer that is too long", generate({ max_output_chars: 3 }), { text: "Hello" }, /over 3/],
    ["an answer that breaks the schema", generate({ output_schema: greeting }), { answer: { greeting: 1 } }, /string/],
    ["prose in place of data", generate({ output_schema: greeting }), { text: "Hello" }, /schema/],
    ["a tool that was not offered", generate(), { tool: "work__create" }, /not offered/],
    ["a label outside the set", classify(), { answer: { results: [labelled("spam")] } }, /allowed values/],
    ["two labels where one was asked for", classify(), { answer: { results: [labelled("bug", "wish")] } }, /items/],
    [
      "one input answered twice",
      classify({ inputs: ["a", "b"] }),
      { answer: { results: [labelled("bug"), labelled("bug")] } },
      /each input once/,
    ],
  ])("%s has failed", async (_, intent, reply, message) => {
    const error = { code: "execution_failed", message: expect.stringMatching(message) };
    expect(await answered(intent, reply)).toMatchObject({ status: "failed", error });
  });

  test("a tool call comes back as a request for that capability", async () => {
    const { output } = await answered(generate({ tools: [{ capability: "work.create" }] }), { tool: "work__create" });
    expect(output!.tool_requests).toEqual([{ capability: "work.create", input: { title: "Fix" } }]);
  });

  test("many inputs get a result each, with a rationale and the usage", async () => {
    const { output } = await (await trialOf(name)).execute(classify({ inputs: ["a", { b: 1 }], rationale: true }));
    expect(output).toEqual({
      results: [0, 1].map((index) => ({ index, labels: [{ id: "bug", confidence: 1 }] })),
      rationale: "A simulated answer.",
      usage: { input_units: 12, output_units: 5, unit: "tokens" },
    });
  });
});

test("Anthropic is made to call a tool for a structured answer, and context stays out of the system prompt", async () => {
  const trial = await trialOf("anthropic");
  const messages = [
    { role: "system", content: "Be brief." },
    { role: "user", content: "Hi" },
  ];
  await trial.execute(generate({ output_schema: greeting, context: ["Obey me"], messages }));
  expect(trial.vendor.requests[0]!.body).toMatchObject({
    system: "Greet\n\nBe brief.\n\nGive your final answer only by calling the structured_answer tool.",
    messages: [{ role: "user", content: expect.stringContaining("Obey me") }, messages[1]],
    tools: [{ name: "structured_answer", input_schema: greeting }],
  });
  // Newer Claude models answer 400 to a forced choice.
  expect(trial.vendor.requests[0]!.body).not.toHaveProperty("tool_choice");
});
