import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { sessionPseudonym } from "../ledger/digests.js";
import { openVault } from "../ledger/vault/writer.js";
import { encodeEvent } from "../proto/event.js";
import { aepEvent, TestLedger } from "./support/ledger.js";
import { WrittenLog } from "./support/written-log.js";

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

test("after a restore and a new log, old content is readable and erasable, and the old log answers queries", async () => {
  const [lost, restored] = [TestLedger.forTest(), TestLedger.forTest()];
  const log = await WrittenLog.open(lost.home);
  const vault = openVault(locateHome(lost.home), { capture: true, maxMegabytes: 16 })!;
  const events = ["kept", "erased"].map((actionId) => {
    const owner = { actionId, sessionId: sessionPseudonym(log.key.split("+")[0]!, `chat-${actionId}`) };
    const content = [vault.store(owner, "request", `The prompt of ${actionId}`)];
    return { bytes: encodeEvent({ ...owner, id: actionId, kind: "llm", phase: "requested", content }) };
  });
  await vault.sync();
  log.sequencer.accept({ agent: "worker", channel: "gateway", events });
  await log.commit();
  await restored.ok("restore", (await lost.json("backup", "monday")).out);
  await restored.up("--new-log");
  const archived = join(restored.home, "archive", readdirSync(join(restored.home, "archive"))[0]!);

  for (const home of [restored.home, archived])
    expect(await restored.ok("vault", "show", "--action", "kept", "--raw", "--home", home)).toBe("The prompt of kept");
  expect(await restored.ok("sql", "SELECT count(*) AS n FROM actions", "--format", "csv", "--home", archived)).toMatch(
    /^n\s+2$/,
  );
  expect((await restored.json("verify", "--action", "kept")).warnings).toEqual([expect.stringContaining(archived)]);

  expect(await restored.json("vault", "erase", "--session", "chat-erased")).toMatchObject({ parts: 1 });
  const exported = await restored.json("export", "--all", "--with-content", "--out", "old.jsonl", "--home", archived);
  expect(exported.content).toEqual({ disclosed: 1, erased: 1, missing: 0 });

  // A backup of that home keeps the archive, and still only one vault.
  const { out } = await restored.json("backup", "tuesday");
  const shown = await Promise.all(
    ["kept", "erased"].map((id) => restored.json("vault", "show", "--action", id, "--home", out)),
  );
  expect(shown.map(({ content }) => content[0].state)).toEqual(["present", "erased"]);
});
