import { connect } from "node:net";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { Publisher } from "../ingest/edge/delivery/publisher.js";
import { localTransport } from "../ingest/edge/delivery/socket.js";
import { Spool } from "../ingest/edge/delivery/spool.js";
import { encodeEvent } from "../proto/event.js";
import { encodeFrame } from "../proto/frame.js";
import { aepEvent, TestLedger } from "./support/ledger.js";

const ledger = new TestLedger();
let token: string;

beforeAll(async () => {
  await ledger.up();
  token = await ledger.lease("agent-a", "hook:observe,events:write,evidence:read");
});
afterAll(() => ledger.dispose());

const sendFrame = (number: number) => {
  const events = Array.from({ length: 900 }, (_, place) =>
    encodeEvent({ id: `f${number}-${place}`, kind: "other", phase: "note", name: "n".repeat(500) }),
  );
  return ledger.call("/api/v1/events", token, encodeFrame(events), "application/x-protobuf");
};

async function metrics(): Promise<Record<string, number>> {
  const lines = (await ledger.call("/metrics", token)).bytes.toString().split("\n");
  return Object.fromEntries(
    lines
      .filter((line) => line.startsWith("ledger_"))
      .map((line) => line.split(" "))
      .map(([name, value]) => [name, Number(value)]),
  );
}

test("metrics count events, receipts and strangers, and show the lag", async () => {
  await ledger.postAep(token, [aepEvent("counted", "requested"), aepEvent("counted", "requested"), "{"]);
  await ledger.postAep(undefined, aepEvent("stranger", "requested"));
  await expect.poll(metrics, { timeout: 30_000 }).toMatchObject({
    'ledger_events_total{channel="aep",status="201"}': 1,
    'ledger_events_total{channel="aep",status="200"}': 1,
    'ledger_events_total{channel="aep",status="400"}': 1,
    ledger_receipt_seconds_count: 2,
    ledger_unauthenticated_requests_total: 1,
    ledger_log_entries: 3,
    'ledger_projector_lag_entries{projector="tables"}': 0,
    'ledger_projector_lag_entries{projector="subjects"}': 0,
    ledger_spool_events: 0,
  });
});

test("with the writer stalled, a flood gets 503 and Retry-After, reads go on, and sending again loses nothing", async () => {
  const writer = (await ledger.json("status")).processes.find(({ name }: any) => name === "ledger").pid;
  process.kill(writer, "SIGSTOP");
  onTestFinished(() => void process.kill(writer, "SIGCONT"));
  const flood = Array.from({ length: 48 }, (_, number) => sendFrame(number));
  expect((await ledger.call("/api/v1/actions/counted", token)).status).toBe(200);
  const replies = await Promise.all(flood);
  expect(new Set(replies.map(({ status, headers }) => `${status} ${headers.get("retry-after")}`))).toEqual(
    new Set(["503 1"]),
  );
  expect(replies.map(({ body }) => body.code)).toContain("overloaded");

  process.kill(writer, "SIGCONT");
  for (const number of flood.keys())
    await expect.poll(async () => (await sendFrame(number)).status, { timeout: 30_000 }).toBe(200);
  expect(await ledger.sql("SELECT count(*) AS events FROM events WHERE kind = 'other'")).toEqual([
    { events: 48 * 900 },
  ]);
});

test("a subscriber that never reads holds up neither receipts nor the subjects", async () => {
  const { url, user, password } = await ledger.json("nats", "credentials", "--role", "subscriber");
  const stalled = connect(Number(new URL(url).port), "127.0.0.1")
    .on("error", () => {})
    .pause();
  onTestFinished(() => void stalled.destroy());
  stalled.write(`CONNECT ${JSON.stringify({ user, pass: password, headers: true })}\r\nSUB evidence.> 1\r\n`);
  for (let number = 100; number < 125; number += 1) expect((await sendFrame(number)).status).toBe(200);
  await expect
    .poll(metrics, { timeout: 60_000 })
    .toMatchObject({ 'ledger_projector_lag_entries{projector="subjects"}': 0 });
});

test("a large result is refused on the bridge, with the way to get it", async () => {
  const { body } = await ledger.call("/api/v1/sql", token, { query: "SELECT repeat('x', 1000) FROM range(5000)" });
  expect(body).toMatchObject({ code: "sql_limit", message: expect.stringContaining("ledger export") });
});

test("a spool that overflows keeps what it has, and the log says how much was lost", async () => {
  await ledger.down();
  const home = locateHome(ledger.home);
  const spool = new Spool(home.spool, { items: 2, events: 100 });
  const publisher = new Publisher({ from: { agent: "full", channel: "api" }, transport: localTransport(home), spool });
  const states = [];
  for (const id of ["e1", "e2", "e3", "e4", "e5"])
    states.push((await publisher.publish({ id, kind: "other", phase: "note" })).state);
  expect(states).toEqual(["spooled", "spooled", "refused", "refused", "refused"]);

  await ledger.up();
  const gaps = "SELECT body ->> 'cause' AS cause, body ->> 'events' AS lost FROM records WHERE type = 'spool_gap'";
  await expect.poll(() => ledger.sql(gaps), { timeout: 30_000 }).toEqual([{ cause: "overflow", lost: "3" }]);
  expect(await ledger.sql("SELECT event_id FROM events WHERE agent = 'full' ORDER BY log_index")).toEqual([
    { event_id: "e1" },
    { event_id: "e2" },
  ]);
});
