import { expect, test } from "vitest";
import { aepEvent, TestLedger } from "./support/ledger.js";

test("a backup of a running ledger restores whole, and can only go on as a new log", async () => {
  const [lost, restored] = [await TestLedger.forTest().up(), TestLedger.forTest()];
  const token = await lost.lease("agent-a", "hook:observe");
  await lost.postAep(token, [aepEvent("saved", "requested"), aepEvent("saved", "completed")]);
  const { out, checkpoint } = await lost.json("backup", "monday");
  await lost.postAep(token, aepEvent("after-the-backup", "requested"));
  expect(await lost.run(["restore", out])).toMatchObject({ code: 2, stderr: expect.stringContaining("is not empty") });

  await restored.ok("restore", out);
  expect(await restored.json("verify", "--all")).toMatchObject({ verdict: "verified", checkpoint, warnings: [] });
  expect(await restored.sql("SELECT action_id, verdict FROM actions")).toEqual([
    { action_id: "saved", verdict: "verified" },
  ]);
  for (const home of [restored.home, out]) {
    expect(await restored.run(["up", "--detach", "--home", home])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("--new-log"),
    });
  }

  await restored.up("--new-log");
  expect(await restored.ok("keys", "show")).not.toBe(await lost.ok("keys", "show"));
  expect(await restored.sql("SELECT body ->> 'previous' AS cited FROM records")).toEqual([
    { cited: expect.stringContaining(checkpoint.root) },
  ]);
});
