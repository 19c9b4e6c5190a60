// The other processes of the gateway benchmark: `model`, or `proxy PORT`. Each sends its parent its port.
import { Agent, createServer, request } from "node:http";

const head = { id: "chatcmpl-1", created: 1, model: "gpt-4o" };
const usage = { prompt_tokens: 500, completion_tokens: 80, total_tokens: 580 };
const words = "The ledger records what the agent did. ";
const whole = JSON.stringify({
  ...head,
  object: "chat.completion",
  choices: [{ index: 0, message: { role: "assistant", content: words.repeat(10) }, finish_reason: "stop" }],
  usage,
});
const event = (/** @type {object} */ rest) =>
  `data: ${JSON.stringify({ ...head, object: "chat.completion.chunk", ...rest })}\n\n`;
const step = event({ choices: [{ index: 0, delta: { content: words }, finish_reason: null }] });
const rest = `${step.repeat(9)}${event({ choices: [{ index: 0, delta: {}, finish_reason: "stop" }], usage })}data: [DONE]\n\n`;

const [role, upstreamPort] = process.argv.slice(2);
const agent = new Agent({ keepAlive: true });

/** @type {Record<string, import("node:http").RequestListener>} */
const roles = {
  /** Answers at once. A stream's first event comes 2 ms ahead of the rest, so holding it back would show. */
  model(incoming, response) {
    const chunks = [];
    incoming.on("data", (chunk) => chunks.push(chunk));
    incoming.on("end", () => {
      if (!Buffer.concat(chunks).includes('"stream":true'))
        return response.setHeader("content-type", "application/json").end(whole);
      response.writeHead(200, { "content-type": "text/event-stream" }).write(step);
      setTimeout(() => response.end(rest), 2);
    });
  },
  /** Passes bytes through, and does nothing else. */
  proxy(incoming, response) {
    const { method, url: path, headers } = incoming;
    const options = { host: "127.0.0.1", port: upstreamPort, method, path, headers, agent };
    incoming.pipe(request(options, (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers))));
  },
};

const server = createServer({ keepAliveTimeout: 120_000 }, roles[role]);
server.listen(0, "127.0.0.1", () => process.send(server.address().port));
process.on("disconnect", () => process.exit());
