// A small agent that answers a question about the current folder. It knows nothing of the ledger.
//   ledger wrap any -- node examples/agent.mjs "What is this project?"
import { readdirSync, readFileSync } from "node:fs";

const { OPENAI_BASE_URL = "https://api.openai.com/v1", OPENAI_API_KEY, OPENAI_MODEL = "gpt-4o-mini" } = process.env;

const visibleFiles = () =>
  readdirSync(".", { withFileTypes: true }).flatMap((file) => (file.isFile() && file.name[0] !== "." ? file.name : []));

/** @type {Record<string, { description: string, properties: object, run(input: { name?: string }): string }>} */
const tools = {
  list_files: { description: "Lists the files here.", properties: {}, run: () => visibleFiles().join("\n") },
  read_file: {
    description: "Reads the start of one of them.",
    properties: { name: { type: "string" } },
    run: ({ name = "" }) =>
      visibleFiles().includes(name) ? readFileSync(name, "utf8").slice(0, 4000) : "No such file.",
  },
};

/** @param {object[]} messages */
async function ask(messages) {
  const offered = Object.entries(tools).map(([name, { description, properties }]) => ({
    type: "function",
    function: { name, description, parameters: { type: "object", properties } },
  }));
  const reply = await fetch(`${OPENAI_BASE_URL}/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${OPENAI_API_KEY}`, "content-type": "application/json" },
    body: JSON.stringify({ model: OPENAI_MODEL, messages, tools: offered }),
  });
  if (!reply.ok) throw new Error(`the model answered ${reply.status}: ${await reply.text()}`);
  return (await reply.json()).choices[0].message;
}

/** @type {object[]} */
const messages = [{ role: "user", content: process.argv[2] ?? "What is in this folder?" }];
for (let turn = 0; turn < 10; turn += 1) {
  const message = await ask(messages);
  messages.push(message);
  if (!message.tool_calls?.length) {
    console.log(message.content);
    break;
  }
  for (const { id, function: call } of message.tool_calls) {
    console.log(`> ${call.name} ${call.arguments}`);
    const content = tools[call.name]?.run(JSON.parse(call.arguments)) ?? "No such tool.";
    messages.push({ role: "tool", tool_call_id: id, content });
  }
}
