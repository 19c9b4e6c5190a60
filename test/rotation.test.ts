import { cpSync, writeFileSync } from "node:fs";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { loadKeyring } from "../ledger/keys/keyring.js";
import { verifyAction } from "../ledger/verify/action.js";
import { aepEvent, TestLedger } from "./support/ledger.js";
import { bundleText, WrittenLog } from "./support/written-log.js";

test("rotations under load show no reader any fault, and leave leases, logins and the tables working", async () => {
  const ledger = await TestLedger.forTest().up();
  const home = locateHome(ledger.home);
  const token = await ledger.lease("worker", "hook:observe");
  const password = loadKeyring(home).brokerPassword("core");
  let rotating = true;
  let actions = 0;
  const writing = (async () => {
    do {
      const id = `a${actions++}`;
      expect((await ledger.postAep(token, [aepEvent(id, "requested"), aepEvent(id, "completed")])).status).toBe(200);
      expect(verifyAction(home, id).findings).toEqual([]);
      expect(loadKeyring(home).brokerPassword("core")).toBe(password);
      await yieldTurn();
    } while (rotating);
  })();
  const rotations = (async () => {
    const keys = [];
    for (let turn = 0; turn < 3; turn += 1) keys.push(await ledger.ok("keys", "rotate"));
    return keys;
  })().finally(() => {
    rotating = false;
  });
  const [keys] = await Promise.all([rotations, writing]);

  expect((await ledger.json("keys", "show", "--all")).keys.slice(1).map(({ key }: any) => key)).toEqual(keys);
  expect(await ledger.sql("SELECT count(*) AS n FROM actions")).toEqual([{ n: actions }]);
  expect((await ledger.json("verify", "--all", "--projections")).findings).toEqual([]);
});

test("a home that has seen the rotation refuses the retired key's forgeries, even when --key names that key", async () => {
  const ledger = TestLedger.forTest();
  const log = await WrittenLog.open(ledger.home);
  const old = log.key;
  cpSync(ledger.home, ledger.path("stolen"), { recursive: true });
  await (await log.action("real").commit()).rotate();

  const thief = await WrittenLog.open(ledger.path("stolen"));
  for (const [actionId, reason] of [
    ["backdated", "tampered"],
    ["later", "untrusted_key"],
  ] as const) {
    await thief.action(actionId).commit();
    writeFileSync(ledger.path("forged"), bundleText(thief.bundle({ type: "action", actionId })));
    expect((await ledger.json("verify", "--bundle", "forged", "--key", old)).reasons).toEqual([reason]);
  }
});
