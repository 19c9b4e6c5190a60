// Programs that use a vendor's client or a framework, as their makers' guides do. None knows of the ledger.
const question = "What is the weather?";
const weather = { name: "weather", description: "The weather now" };

const programs = {
  async openai() {
    const client = new (await import("openai")).OpenAI();
    const messages = [{ role: "user", content: question }];
    const stream = client.chat.completions.stream({
      model: "gpt-4o",
      messages,
      stream_options: { include_usage: true },
    });
    await client.responses.create({ model: "gpt-4o", input: question });
    return stream.finalContent();
  },
  async anthropic() {
    const { messages } = new (await import("@anthropic-ai/sdk")).Anthropic();
    const request = { model: "claude-sonnet-4-6", max_tokens: 64, messages: [{ role: "user", content: question }] };
    await messages.create(request);
    return messages.stream(request).finalText();
  },
  async genai() {
    const { models } = new (await import("@google/genai")).GoogleGenAI({});
    const request = { model: "gemini-2.5-flash", contents: question };
    await models.generateContent(request);
    let text = "";
    for await (const chunk of await models.generateContentStream(request)) text += chunk.text ?? "";
    return text;
  },
  async langchain() {
    const [{ createAgent, tool }, { ChatOpenAI }] = await Promise.all([
      import("langchain"),
      import("@langchain/openai"),
    ]);
    const tools = [tool(() => "sunny", { ...weather, schema: { type: "object", properties: {} } })];
    const agent = createAgent({ model: new ChatOpenAI({ model: "gpt-4o" }), tools });
    return (await agent.invoke({ messages: [{ role: "user", content: question }] })).messages.at(-1).content;
  },
  async agents() {
    const { Agent, run, tool } = await import("@openai/agents");
    const parameters = { type: "object", properties: {}, required: [], additionalProperties: false };
    const tools = [tool({ ...weather, parameters, execute: () => "sunny" })];
    return (await run(new Agent({ name: "forecaster", model: "gpt-4o", tools }), question)).finalOutput;
  },
};

console.log(await programs[process.argv[2]]());
