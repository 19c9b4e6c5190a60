// Calls a cloud with its vendor's own SDK, whole and then streamed, and prints what the model said.
// Google's login is given here, so that no SDK looks for one.
const [cloud, model] = process.argv.slice(2);
const authClient = { getRequestHeaders: async () => new Headers({ authorization: "Bearer made-up-google-login" }) };

async function claude(client) {
  const request = { model, max_tokens: 9, messages: [{ role: "user", content: "Hi" }] };
  const replies = [await client.messages.create(request), await client.messages.stream(request).finalMessage()];
  return replies.map(({ content }) => content[0].text);
}

async function gemini(options) {
  const { models } = new (await import("@google/genai")).GoogleGenAI({ vertexai: true, ...options });
  let streamed = "";
  for await (const { text } of await models.generateContentStream({ model, contents: "Hi" })) streamed += text ?? "";
  return [(await models.generateContent({ model, contents: "Hi" })).text, streamed];
}

const calls = {
  bedrock: async () => claude(new (await import("@anthropic-ai/bedrock-sdk")).AnthropicBedrock({ maxRetries: 0 })),
  vertex: async () =>
    claude(
      new (await import("@anthropic-ai/vertex-sdk")).AnthropicVertex({
        authClient,
        projectId: "p",
        region: "us-east5",
      }),
    ),
  gemini: () => gemini({ project: "p", location: "us-east5", googleAuthOptions: { authClient, projectId: "p" } }),
  express: () => gemini({}),
};
console.log((await calls[cloud]()).join(" "));
