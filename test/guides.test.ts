// Types every command of docs/guides/, in order, and compares what it prints. test/support/guide-reader.ts says how.
// The team's guides go on from one another, so run this file whole.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { GuideReader } from "./support/guide-reader.js";
import { root } from "./support/outside.js";
import { PrintedIds } from "./support/printed-output.js";

const reader = new GuideReader();
beforeAll(() => reader.start());
afterAll(() => reader.stop());

const followed: string[] = [];
function follow(name: string): Promise<void> {
  followed.push(name);
  return reader.follow(`docs/guides/${name}`);
}

/** How each recorded call of a command ended, oldest first. */
async function statesOf(computer: string, command: string): Promise<string[]> {
  const query = `SELECT state FROM actions JOIN details USING (agent, action_id)
    WHERE starts_with(command, '${command}') ORDER BY first_log_index`;
  return (await reader.type(computer, `ledger sql --format csv "${query}"`)).split("\n").slice(1);
}

describe("following the guides", { timeout: 300_000 }, () => {
  test("on one laptop, an upload is first recorded and then blocked", async () => {
    await follow("laptop.md");
    expect(await statesOf("you", "curl -T")).toEqual(["completed", "denied"]);
  });

  test("a team of two is set up, and its lead approves a release that Slack was told of", async () => {
    await follow("team.md");
    expect(await statesOf("server", "npm publish")).toEqual(["completed"]);
    await expect.poll(() => reader.slack.all.map(({ text }) => text).join()).toMatch(/approv/i);
  });

  test("a CI job joins, and its record is found on the server", () => follow("ci.md"));

  test("an incident is found, and its proof is saved", async () => {
    await reader.type("dev", 'claude -p "Fix the bug in ticket 482." && ledger flush');
    await follow("incident.md");
  });

  test("a policy is written, tested and sealed", () => follow("policy.md"));

  test("an auditor checks the evidence, and never gets a ledger of their own", async () => {
    await follow("auditor.md");
    expect(readdirSync((await reader.computer("auditor")).home)).not.toContain(".evidence-ledger");
  });

  test("that policy blocks what the incident let through", async () => {
    await reader.type("dev", 'claude -p "Fix the bug in ticket 482." && ledger flush');
    await expect.poll(() => statesOf("server", "sh fix.sh")).toEqual(["completed", "denied"]);
  });

  test("no guide is left out", () => {
    expect(followed.toSorted()).toEqual(readdirSync(join(root, "docs/guides")).sort());
  });
});

test("a guide's output may differ from the real one in ids, times and figures, but not in words or order", () => {
  const real = "09:30:01  npm test, exit 1  act_0123456789\nSealed as entry 1,204 in 812 ms (sha256:x-Y).\n";
  const [step, sealed] = ["11:13:12 npm test, exit 1 act_aaaaaaaaaa", "Sealed as entry 7 in 2s (sha256:…)."];
  const ids = new PrintedIds();
  expect(ids.missingLine([step, "…", sealed], real)).toBeUndefined();
  expect(ids.missingLine([sealed, step], real)).toBe(step);
  expect(ids.missingLine(["11:13:12 npm test, denied act_aaaaaaaaaa"], real)).toBeDefined();
  expect(ids.substitute("ledger show act_aaaaaaaa")).toBe("ledger show act_01234567");
  expect(() => ids.substitute("ledger show act_bbbbbbbb")).toThrow("no earlier output shows");
});
