import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect, type NatsConnection } from "@nats-io/transport-node";
import * as classic from "nats";
import { afterAll, beforeAll, expect, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { openEvidence } from "../ledger/evidence.js";
import { encodeEvent } from "../proto/event.js";
import { encodeFrame } from "../proto/frame.js";
import { decodeReceipt } from "../proto/receipt.js";
import { connectAs, readStream } from "./support/broker.js";
import { run, TestLedger } from "./support/ledger.js";
import { root } from "./support/outside.js";

const ledger = new TestLedger();
let publisher: NatsConnection;
let subscriber: NatsConnection;

beforeAll(async () => {
  await ledger.up();
  publisher = await connectAs(ledger, "publisher", "--agent", "alpha");
  subscriber = await connectAs(ledger, "subscriber");
});
afterAll(async () => {
  await Promise.all([publisher?.close(), subscriber?.close()]);
  await ledger.dispose();
});

const frameOf = (actionId: string) =>
  encodeFrame(
    (["requested", "completed"] as const).map((phase) =>
      encodeEvent({ id: `${actionId}.${phase}`, kind: "tool", phase, actionId }),
    ),
  );
const publish = async (frame: Uint8Array) =>
  decodeReceipt((await publisher.request("evidence.publish.alpha", frame, { timeout: 20_000 })).data);

test("a direct publisher's reply is its receipt, and the classic client sees each entry and its checkpoint", async () => {
  const { url, user, password } = await ledger.json("nats", "credentials", "--role", "subscriber");
  const client = await classic.connect({ servers: url, user, pass: password });
  const [live, checkpoints] = [
    client.subscribe("evidence.events.alpha.tool.*"),
    client.subscribe("evidence.checkpoints"),
  ];
  await client.flush();

  const receipt = await publish(frameOf("direct"));
  const { index } = receipt.results[0] as any;
  const { value: message } = await live[Symbol.asyncIterator]().next();
  expect([message.subject, message.headers.get("Ledger-Index")]).toEqual([
    "evidence.events.alpha.tool.requested",
    String(index),
  ]);
  expect(Buffer.from(message.data).equals(openEvidence(locateHome(ledger.home)).log.leaf(index))).toBe(true);
  for await (const checkpoint of checkpoints) if (checkpoint.string() === receipt.checkpoint) break;
  await client.close();
  expect(await ledger.json("verify", "--action", "direct")).toMatchObject({
    verdict: "verified",
    agent: "alpha",
    trust: "self_reported",
  });
});

test("a malformed frame is answered, logged as a rejection, and blocks nothing", async () => {
  await expect(publish(Buffer.from("not a frame"))).rejects.toMatchObject({ code: "frame_malformed" });
  expect((await publish(frameOf("after"))).results).toMatchObject([{ status: 201 }, { status: 201 }]);
  expect(await ledger.sql("SELECT agent, code FROM rejections")).toEqual([{ agent: "alpha", code: "frame_malformed" }]);
});

test("a publisher cannot speak for another agent, or reach the ledger's own subjects", async () => {
  for (const subject of [
    "evidence.publish.beta",
    "evidence.publish._ledger",
    "ledger.submit.plain",
    "evidence.events.beta.tool.completed",
  ]) {
    await expect(publisher.request(subject, frameOf("forged"))).rejects.toThrow(/permissions violation/i);
  }
  // The gate's own reply must not become a frame on another agent's subject.
  publisher.publish("evidence.publish.alpha", frameOf("bounced"), { reply: "evidence.publish.beta" });
  await publish(frameOf("last"));
  await publish(frameOf("very-last"));
  expect(await ledger.sql("SELECT DISTINCT agent FROM events ORDER BY agent")).toEqual([
    { agent: "_ledger" },
    { agent: "alpha" },
  ]);
});

test("a subscriber cannot change the stream", async () => {
  const { streams } = await jetstreamManager(subscriber);
  const attempts = [
    () => streams.purge("EVIDENCE"),
    () => streams.delete("EVIDENCE"),
    () => streams.deleteMessage("EVIDENCE", 1),
    () => streams.update("EVIDENCE", { max_msgs: 1 }),
    () => streams.info("LEDGER_LOG"),
    () => subscriber.request("evidence.events.alpha.tool.completed", "forged"),
  ];
  for (const attempt of attempts) await expect(attempt()).rejects.toThrow(/permissions violation/i);
  // A reply subject goes unchecked, so this asks JetStream to answer with a purge.
  subscriber.publish("$JS.API.STREAM.INFO.EVIDENCE", "", { reply: "$JS.API.STREAM.PURGE.EVIDENCE" });

  const { log } = openEvidence(locateHome(ledger.home));
  const messages = await readStream(subscriber, log.size);
  expect(messages.map(({ index, data }) => [index, data])).toEqual(
    [...log.entries()].map(({ index, bytes }) => [index, Buffer.from(bytes)]),
  );
});

test("the example consumer is durable", async () => {
  const input = await ledger.ok("nats", "credentials", "--role", "subscriber");
  const consume = async () => (await run(process.execPath, [join(root, "examples/consumer.mjs")], { input })).stdout;
  expect(await consume()).toContain('"actionId":"direct"');
  const { results } = await publish(frameOf("later"));
  await readStream(subscriber, (results[1] as any).index + 1);
  expect(
    (await consume())
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).actionId),
  ).toEqual(["later", "later"]);
});

test("NATS needs a credential, and a revoked one ends", async () => {
  await expect(connect({ servers: ledger.urls.nats })).rejects.toThrow(/authorization/i);
  const { user, password } = await ledger.json("nats", "credentials", "--role", "publisher", "--agent", "alpha");
  await ledger.ok("nats", "revoke", user);
  await expect(connect({ servers: ledger.urls.nats, user, pass: password })).rejects.toThrow(/authorization/i);
});
