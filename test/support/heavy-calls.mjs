// Large and awkward model calls, with a loopback vendor that keeps none of them. A test and a benchmark share these.
import { createCipheriv } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, request } from "node:http";
import { brotliCompressSync, constants, gzipSync } from "node:zlib";

const usage = '"usage":{"prompt_tokens":5,"completion_tokens":7}';
const answer = `"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}],${usage}`;

/** @param {string} start @param {string | Buffer} filling @param {string} end @param {number} bytes */
function filled(start, filling, end, bytes) {
  return Buffer.concat([Buffer.from(start), Buffer.alloc(bytes - (bytes % filling.length), filling), Buffer.from(end)]);
}

/** Text that neither compresses nor repeats, like an image in base64. @param {number} bytes */
function noise(bytes) {
  const cipher = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16));
  return Buffer.from(cipher.update(Buffer.alloc(Math.floor(bytes * 0.75))).toString("base64"));
}

/** The model comes last in each request, and the usage last in each reply, so both must be read to their ends. */
const asking = (/** @type {string | Buffer} */ text, /** @type {number} */ bytes) =>
  filled('{"messages":[{"role":"user","content":"', text, '"}],"model":"gpt-4o"}', bytes);
const events = (/** @type {number} */ bytes) =>
  filled("", `data: {"choices":[{"delta":{"content":"${"word ".repeat(30)}"}}]}\n\n`, `data: {${answer}}\n\n`, bytes);
const brotli = (/** @type {Buffer} */ bytes) =>
  brotliCompressSync(bytes, { params: { [constants.BROTLI_PARAM_QUALITY]: 2, [constants.BROTLI_PARAM_LGWIN]: 24 } });
const stream = { "content-type": "text/event-stream" };

/**
 * @typedef {{ body?: Buffer, headers?: Record<string, string>, reply?: Buffer, replyHeaders?: Record<string, string> }} HeavyCall
 * @type {Record<string, (bytes: number) => HeavyCall>}
 */
export const heavyCalls = {
  "plain requests": (bytes) => ({ body: asking(noise(bytes), bytes) }),
  "chunked requests": (bytes) => ({ body: asking("word ", bytes), headers: { "transfer-encoding": "chunked" } }),
  "gzip requests": (bytes) => ({ body: gzipSync(asking("word ", bytes)), headers: { "content-encoding": "gzip" } }),
  "Brotli requests": (bytes) => ({ body: brotli(asking("word ", bytes)), headers: { "content-encoding": "br" } }),
  "requests of tiny objects": (bytes) => ({
    body: filled('{"messages":[', '{"a":[{}],"role":"assistant"},', '{}],"model":"gpt-4o"}', bytes),
  }),
  "replies of one string": (bytes) => ({ reply: filled('{"image":"', noise(bytes), `",${answer}}`, bytes) }),
  "replies of tiny objects": (bytes) => ({ reply: filled('{"data":[', '{"a":{}},', `{}],${usage}}`, bytes) }),
  "streamed replies": (bytes) => ({ reply: events(bytes), replyHeaders: stream }),
  "gzip replies of one event": (bytes) => ({
    reply: gzipSync(filled('data: {"image":"', "word ", `",${answer}}\n\n`, bytes)),
    replyHeaders: { ...stream, "content-encoding": "gzip" },
  }),
};

export class HeavyVendor {
  url = "";
  /** @type {HeavyCall[]} */
  #calls = [];
  #server = createServer({ keepAliveTimeout: 0 }, (incoming, response) => {
    const { body, reply = `{${answer}}`, replyHeaders } = this.#calls[Number(incoming.headers["x-call"])] ?? {};
    let [bytes, isSame] = [0, true];
    incoming.on("data", (chunk) => {
      isSame &&= !body || chunk.equals(body.subarray(bytes, bytes + chunk.length));
      bytes += chunk.length;
    });
    incoming.on("end", () => {
      const status = isSame && bytes === (body?.length ?? bytes) ? 200 : 400;
      response.writeHead(status, { "content-type": "application/json", ...replyHeaders }).end(reply);
    });
  });

  async start() {
    await once(this.#server.listen(0, "127.0.0.1"), "listening");
    this.url = `http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (this.#server.address()).port}`;
    return this;
  }

  /**
   * Makes a call in a session of its own. It rejects unless both bodies came through whole.
   * @param {string} gateway @param {string} lease @param {HeavyCall} call
   */
  async call(gateway, lease, call) {
    const number = String(this.#calls.push(call) - 1);
    const headers = { ...call.headers, authorization: `Bearer ${lease}`, "x-call": number, "x-ledger-session": number };
    const outgoing = request(`${gateway}/openai/v1/chat/completions`, { method: "POST", headers, agent: false });
    const [reply] = await once(outgoing.end(call.body ?? '{"model":"gpt-4o"}'), "response");
    let bytes = 0;
    for await (const chunk of reply) bytes += chunk.length;
    if (reply.statusCode !== 200 || bytes !== (call.reply?.length ?? bytes))
      throw new Error(`a call was answered with status ${reply.statusCode} and ${bytes} bytes`);
  }

  close() {
    this.#server.close().closeAllConnections();
  }
}

/** The most memory that any of these processes has had, in MB. It reads Linux's /proc. @param {number[]} pids */
export function peakMegabytes(pids) {
  const peaks = pids.map((pid) => Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]));
  return (Math.max(...peaks) * 1024) / 1e6;
}
