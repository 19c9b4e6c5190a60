// Stands in for a model vendor, so that examples/agent.mjs can be tried with no key. It prints its address, and stops with its input.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";

/** Lists the files, reads the first, and quotes it. @param {{ role: string, content: string }[]} messages */
function answer(messages) {
  const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content.split("\n")[0]);
  const [firstFile, firstLine] = results;
  if (firstLine !== undefined) return { role: "assistant", content: `${firstFile} says: ${firstLine}` };
  const [name, input] = firstFile === undefined ? ["list_files", {}] : ["read_file", { name: firstFile }];
  const call = { id: `call_${results.length}`, type: "function", function: { name, arguments: JSON.stringify(input) } };
  return { role: "assistant", content: null, tool_calls: [call] };
}

/** @param {unknown} value */
const tokensIn = (value) => Math.ceil(JSON.stringify(value).length / 4);

const server = createServer(async (request, response) => {
  const body = await json(request);
  const message = answer(body.messages);
  const choices = [{ index: 0, message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }];
  const usage = { prompt_tokens: tokensIn(body), completion_tokens: tokensIn(message) };
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ object: "chat.completion", model: body.model, choices, usage }));
});
server.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
process.stdin.resume().on("end", () => process.exit());
