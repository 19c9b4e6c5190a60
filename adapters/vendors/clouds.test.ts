import { expect, test } from "vitest";
import { AmazonEventStream } from "../../ingest/edge/gateway/amazon-event-stream.js";
import { resolveUpstream, upstreamFor, upstreamIn } from "../../ingest/edge/gateway/upstreams.js";
import { chunkFrame, frame } from "../../test/support/clouds.js";
import { readReply } from "../../test/support/replies.js";
import { readMessage } from "./anthropic.js";
import { vendors } from "./list.js";
import { openai } from "./openai.js";

const signed = { authorization: "AWS4-HMAC-SHA256 Credential=AKIA/20260101/eu-west-1/bedrock/aws4_request" };
const chatGpt = { "chatgpt-account-id": "a" };

function destination(name: string, path: string, headers: object, bound: object = { key: "k" }) {
  const vendor = vendors.find((one) => one.name === name)!;
  const upstream = upstreamFor(vendor, resolveUpstream(vendor, {}, bound), path, { ...headers });
  return [upstream.origin + vendor.upstreamPath(upstream.path, path, upstream.isExact), upstream.key];
}

test.for([
  ["bedrock", "/model/m/invoke", signed, "https://bedrock-runtime.eu-west-1.amazonaws.com"],
  ["bedrock", "/inference-profiles", signed, "https://bedrock.eu-west-1.amazonaws.com"],
  ["vertex-claude", "/v1/projects/p/locations/us-east5/x", {}, "https://us-east5-aiplatform.googleapis.com"],
  ["vertex-claude", "/v1/projects/p/locations/eu/x", {}, "https://aiplatform.eu.rep.googleapis.com"],
  ["vertex-gemini", "/v1/projects/p/locations/global/x", {}, "https://aiplatform.googleapis.com"],
  ["vertex-gemini", "/v1/projects/p/locations/other.invalid/x", {}, "https://aiplatform.googleapis.com"],
] as const)("on /%s, %s stays in its region and with its vendor", ([name, path, headers, origin]) => {
  expect(destination(name, path, headers)).toEqual([origin + path, "k"]);
  expect(destination(name, path, headers, { url: "http://127.0.0.1:1" })[0]).toBe(`http://127.0.0.1:1${path}`);
});

test("a ChatGPT sign-in goes to ChatGPT, and the API's key does not go with it", () => {
  expect(destination("openai", "/v1/responses", chatGpt)).toEqual([
    "https://chatgpt.com/backend-api/codex/responses",
    undefined,
  ]);
});

test.for(["", "/api", "/backend-api/codex", "/v1"])("the shell's base URL ending in %j is used as it is", (path) => {
  const bound = upstreamIn({ OPENAI_BASE_URL: `http://127.0.0.1:1${path}` }, openai, 2);
  expect(destination("openai", "/v1/responses", {}, bound)[0]).toBe(`http://127.0.0.1:1${path}/responses`);
});

test("Bedrock's stream is kept as text, and one that is cut or throws is no success", async () => {
  const read = (...frames: Buffer[]) =>
    readReply(readMessage, { "content-type": "application/vnd.amazon.eventstream" }, frames);
  const opening = JSON.stringify({ type: "message_start", message: { usage: { input_tokens: 9 } } });
  const cut = await read(chunkFrame(opening), chunkFrame('{"type":"message_stop"}').subarray(0, -3));
  expect(cut).toMatchObject({ isUnfinished: true, tokens: { inputTokens: 9 } });
  const frames = new AmazonEventStream();
  const text = [...chunkFrame(opening), ...chunkFrame("{}")].map((byte) => frames.write(Buffer.from([byte]))).join("");
  expect(text).toBe(`data: ${opening}\n\ndata: {}\n\n`);
  const afterHuge = await read(chunkFrame("x".repeat(2e6)), chunkFrame('{"type":"message_stop"}'));
  expect(afterHuge.end).toBe("complete");
  expect((await read(chunkFrame(opening), frame({ ":message-type": "exception" }, { message: "slow down" }))).end).toBe(
    "error",
  );
  expect((await read(Buffer.alloc(40))).isUnfinished).toBe(true);
});
