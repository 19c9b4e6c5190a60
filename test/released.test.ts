// What users stored with a release must open, whole, in every later one.
import { cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { TestLedger } from "./support/ledger.js";
import { root } from "./support/outside.js";

const fixtures = join(root, "test/fixtures/released");

describe.for(readdirSync(fixtures).filter((name) => name !== "make.sh"))("what %s stored", (release) => {
  const stored = (name: string) => join(fixtures, release, name);
  const textOf = (name: string) => readFileSync(stored(name), "utf8").trim();

  test("its bundles verify with the log's first key", async () => {
    const stranger = TestLedger.forTest();
    const verify = (name: string) =>
      stranger.json("verify", "--bundle", stored(`${name}.bundle.jsonl`), "--key", textOf("first.vkey"));
    expect(await Promise.all(["action", "disputed", "sql", "receipt"].map(verify))).toMatchObject([
      { verdict: "verified", actionId: "call-7" },
      { verdict: "fail_closed", reasons: ["outcome_conflict"] },
      { verdict: "verified" },
      { verdict: "verified", receipt: { verification: { status: "partial" } } },
    ]);
  });

  test("an answer that it signed replays as true, although the tables have changed since", async () => {
    const ledger = TestLedger.forTest();
    cpSync(stored("home"), ledger.home, { recursive: true });
    const replayed = await ledger.json("verify", "--bundle", stored("tables.bundle.jsonl"), "--replay");
    expect(replayed).toMatchObject({ verdict: "verified" });
  });

  test("its home opens with its journal, spool, vault, policy, keys and leases, and goes on", async () => {
    const ledger = TestLedger.forTest();
    cpSync(stored("home"), ledger.home, { recursive: true });
    expect(await ledger.json("verify", "--all")).toMatchObject({ verdict: "verified", spooled: 1 });
    expect((await ledger.json("verify", "--action", "journaled")).verdict).toBe("verified");

    await ledger.up();
    const { body } = await ledger.call("/api/v1/sql", textOf("lease"), {
      query: "SELECT verdict, count(*) AS actions FROM actions GROUP BY ALL ORDER BY ALL",
    });
    expect(body.rows).toEqual([
      { verdict: "fail_closed", actions: 1 },
      { verdict: "partial", actions: 1 },
      { verdict: "verified", actions: 132 },
    ]);
    expect(await ledger.sql("SELECT name FROM events WHERE late")).toEqual([{ name: "export" }]);
    const [{ actionId }] = await ledger.json("actions", "--agent", "runner");
    expect(await ledger.ok("vault", "show", "--action", actionId, "--role", "stdout", "--raw")).toBe(
      "kept in the vault",
    );
    expect((await ledger.run(["policy", "show"])).code).toBe(0);
    expect((await ledger.json("verify", "--all", "--since-checkpoint", stored("home/log/checkpoint"))).verdict).toBe(
      "verified",
    );
  });
});
