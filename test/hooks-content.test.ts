import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { bashCall, filesHolding, HookedProject } from "./support/hooks.js";
import { TestLedger } from "./support/ledger.js";

test("a hook that keeps content stores it redacted, up or down, and fails closed when that is locked or missing", async () => {
  const ledger = TestLedger.forTest();
  const passphrase = { env: { LEDGER_VAULT_PASSPHRASE: "open sesame" } };
  const project = await new HookedProject(ledger, "claude-code", "keeper").install(["--content", "redacted"]);
  const call = (id: string) => bashCall(id, `deploy-canary ${id} --password=hunter22`, { tool_response: undefined });
  const soon = (probe: () => unknown) => expect.poll(probe, { timeout: 30_000 });
  const shown = async (id: string) =>
    (await ledger.json("vault", "show", "--action", id)).content.map((part: any) => part.text ?? part.state);

  await project.send("PreToolUse", call("live"));
  await soon(() => project.actions()).toHaveLength(1);
  await ledger.down();
  for (const [place, event] of ["PreToolUse", "PreToolUse", "PostToolUse"].entries()) {
    await project.send(event, { ...call("late"), ...(event === "PostToolUse" && { tool_response: "its output" }) });
    await soon(() => fs.readdirSync(join(ledger.home, "spool")).filter((name) => name.endsWith(".spool"))).toHaveLength(
      place + 1,
    );
  }
  expect(filesHolding(ledger.home, "deploy-canary")).toEqual([]);
  await ledger.up();
  const [live, late] = (await project.actions()).map(({ action_id }) => action_id);
  expect(await shown(live)).toEqual([expect.stringContaining("deploy-canary live --password=[REDACTED]")]);
  expect(await shown(late)).toEqual([expect.stringContaining("deploy-canary late"), "its output"]);

  // The repeated request left no copy behind, so the session has only the live call's input and details after this.
  await ledger.ok("vault", "erase", "--action", late);
  expect(await ledger.json("vault", "erase", "--session", project.session, "--dry-run")).toMatchObject({ parts: 2 });
  expect(await project.health()).toMatchObject({ state: "observed" });

  await ledger.run(["vault", "init"], passphrase);
  await ledger.ok("vault", "lock");
  expect(await project.health()).toMatchObject({ state: "fail_closed", reasons: ["vault_locked"] });
  expect(await project.health(passphrase)).toMatchObject({ state: "observed" });
  for (const name of fs.readdirSync(join(ledger.home, "vault")))
    if (/^[0-9a-f]{32}$/.test(name)) fs.rmSync(join(ledger.home, "vault", name), { recursive: true });
  expect(await project.health(passphrase)).toMatchObject({ state: "fail_closed", reasons: ["content_missing"] });
});
