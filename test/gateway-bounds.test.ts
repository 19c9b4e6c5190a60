// The gateway's memory under large calls. How soon the gate answers meanwhile is measured in bench/measures/bounds.mjs.
import { existsSync } from "node:fs";
import { request } from "node:http";
import OpenAI from "openai";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { GatewayLedger } from "./support/gateway.js";
import { HeavyVendor, heavyCalls, peakMegabytes } from "./support/heavy-calls.mjs";
import { TestTeam } from "./support/team.js";

const vendor = new HeavyVendor();
const [ledger, team] = [new GatewayLedger(), new TestTeam()];
const hasProc = existsSync("/proc/self/status");
const read = "FROM llm_calls WHERE state = 'completed' AND model = 'gpt-4o' AND output_tokens = 7";

beforeAll(async () => {
  await vendor.start();
  await Promise.all([ledger.start(vendor as any, "", "vault: { capture: false }"), team.start()]);
});
afterAll(() => Promise.all([ledger.dispose(), team.dispose(), vendor.close()]));

test.runIf(hasProc)(
  "24 calls of 30 MB at once are all sent and recorded within 500 MB",
  async () => {
    const [plain, ...others] = Object.values(heavyCalls).map((make) => make(30e6));
    const calls = [...others, ...Array(24 - others.length).fill(plain)];
    await Promise.all(calls.map((call) => vendor.call(ledger.urls.gateway, ledger.token, call)));
    await expect.poll(() => ledger.settled(`SELECT count(*) AS n ${read}`), { timeout: 400_000 }).toEqual([{ n: 24 }]);
    const { processes } = await ledger.json("status");
    expect(peakMegabytes([processes.find(({ name }: any) => name === "ingest").pid])).toBeLessThan(500);
  },
  240_000,
);

test.runIf(hasProc)(
  "a joined machine captures a 70 MB request and sends it to its server within 500 MB",
  async () => {
    const machine = team.machine().configure(`gateway: { openai: { upstream: "${vendor.url}" } }`);
    await machine.join(await team.invite("ada"));
    const lease = await machine.lease("bot", "gateway:llm");
    const { urls, pids } = await machine.json("status");
    const large = heavyCalls["plain requests"]?.(70e6) ?? {};
    await vendor.call(urls.gateway, lease, large);
    await expect.poll(() => team.server.sql(`SELECT 1 ${read}`), { timeout: 400_000, interval: 1000 }).toHaveLength(1);
    expect(peakMegabytes(pids)).toBeLessThan(500);
    expect((await team.server.json("vault", "status")).parts).toBeGreaterThanOrEqual(2);
  },
  240_000,
);

test("with no room on disk a large call is refused, small ones go on, and the vendor's SDK tries again", async () => {
  const headers = { authorization: `Bearer ${ledger.token}`, "content-length": 128 * 1024 * 1024 };
  const stalled = Array.from({ length: 16 }, () =>
    request(`${ledger.urls.gateway}/openai/v1/responses`, { method: "POST", headers, agent: false }).on(
      "error",
      () => {},
    ),
  );
  const hangUp = () => stalled.map((one) => one.destroy());
  onTestFinished(() => void hangUp());
  await ledger.settled("SELECT 1");
  // This is more than a socket buffers, so once it is written the gateway has taken the room for the whole request.
  const start = Buffer.alloc(8 * 1024 * 1024, " ");
  await Promise.all(stalled.map((one) => new Promise((written) => one.write(start, written))));
  const body = { model: "gpt-4o", messages: [{ role: "user" as const, content: "x".repeat(5e6) }] };
  const path = "/openai/v1/chat/completions";
  const refusal = JSON.parse(`${(await ledger.send({ path, body })).bytes}`);
  expect(refusal).toMatchObject({ code: "overloaded", message: expect.stringContaining("Send it again") });
  expect((await ledger.send({ path, body: { model: "gpt-4o" } })).status).toBe(200);

  const statuses: number[] = [];
  const client = new OpenAI({
    baseURL: `${ledger.urls.gateway}/openai/v1`,
    apiKey: ledger.token,
    maxRetries: 10,
    async fetch(...call) {
      const response = await fetch(...call);
      statuses.push(response.status);
      hangUp();
      return response;
    },
  });
  await client.chat.completions.create(body);
  expect([statuses[0], statuses.at(-1)]).toEqual([503, 200]);
});
