import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createClient } from "../adapters/sdk/index.js";
import { TestLedger } from "./support/ledger.js";

/** What OCSF 1.8.0 requires of API Activity, and of the objects in it that the export writes. */
const required = {
  activity_id: expect.toBeOneOf([0, 1, 2, 3, 4, 99]),
  category_uid: 6,
  class_uid: 6003,
  severity_id: expect.toBeOneOf([0, 1, 2, 3, 4, 5, 6, 99]),
  time: expect.toSatisfy((time) => Number.isInteger(time) && Math.abs(time - Date.now()) < 600_000),
  metadata: { version: "1.8.0", product: { name: expect.any(String) } },
  actor: { app_name: expect.any(String) },
  api: { operation: expect.any(String) },
  src_endpoint: { name: expect.any(String) },
};

test("each entry is exported as an API Activity with the required fields and its log index", async () => {
  const ledger = await TestLedger.forTest().up("--only", "ingest,ledger");
  const client = createClient({ home: ledger.home, agentId: "shop", session: "s" });
  const name = 'look\n"up"';
  const read = client.start({ name, input: "private words", tool: { actionClass: "read_only", server: "words" } });
  read.complete({ durationMs: 1.6 });
  client.start({ kind: "network" }).finish("denied");
  client.note({ kind: "security", name: "KEY", cause: "canary_leaked:hex" });
  await client.flush(60_000);

  const exported = async (...selector: string[]) => {
    const { entries } = await ledger.json("export", ...selector, "--format", "ocsf", "--out", "events.jsonl");
    const text = readFileSync(ledger.path("events.jsonl"), "utf8");
    expect(text).not.toContain("private words");
    const events = text
      .trimEnd()
      .split("\n")
      .map((line) => JSON.parse(line));
    expect(events).toHaveLength(entries);
    return events;
  };
  const all = await exported("--all");
  for (const [index, event] of all.entries()) {
    expect(event).toMatchObject(required);
    expect([event.type_uid, event.metadata.sequence]).toEqual([600_300 + event.activity_id, index]);
  }
  const own = all.filter(({ actor }) => actor.app_name === "shop");
  expect(
    own.map(({ api, activity_id, status_id, severity }) => [api.operation, activity_id, status_id, severity]),
  ).toEqual([
    [name, 2, 99, "Informational"],
    [name, 99, 1, "Informational"],
    ["network", 99, 99, "Informational"],
    ["network", 99, 2, "Medium"],
    ["KEY", 99, 99, "High"],
  ]);

  const [request, outcome] = await exported("--action", read.id);
  const indexes = (await read.receipts()).map((receipt: any) => receipt.index);
  expect([request.metadata.sequence, outcome.metadata.sequence]).toEqual(indexes);
  expect([request.api, outcome.duration]).toEqual([
    { operation: name, request: { uid: read.id }, service: { name: "words" } },
    2,
  ]);
});
