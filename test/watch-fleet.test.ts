import { afterAll, beforeAll, expect, test } from "vitest";
import { Chromium, shows } from "./support/browser.js";
import { type TestMachine, TestTeam } from "./support/team.js";

const team = new TestTeam();
const browser = new Chromium();
let link: string;
let ann: TestMachine;

beforeAll(async () => {
  await team.start();
  link = await team.server.ok("watch", "--with-details");
});
afterAll(() => team.dispose());

test("a ledger with no machines has no Fleet view, and one with machines says whose each is and how it stands", async (context) => {
  const page = await browser.open(context, link);
  await page.waitForResponse("**/watch/heartbeat");
  await shows(page, ".empty", "No session is recorded yet");
  expect(await page.locator(".views").innerText()).not.toContain("Fleet");

  await team.seal();
  [ann] = await Promise.all([team.joined("ann", ["--content", "details"]), team.joined("bob")]);
  await ann.ask("echo hello");
  await ann.ok("flush");
  await page.reload();
  await page.getByRole("link", { name: "Fleet" }).click();
  await shows(
    page,
    ".fleet > li:first-child",
    /^ok\s+ann@example.com\s+ann-laptop.*ago.*Policy\s+current\s+Unsent\s+0\s+claude-code observe, in claude-code/s,
  );
  await shows(page, ".fleet > li:last-child", /bob@example.com.*No hook is installed/s);

  await page.getByRole("link", { name: "ann@example.com" }).click();
  await shows(page, ".sessions li", "ann@example.com (ann-laptop)");
  await page.getByLabel("Search").fill(ann.project.session);
  await page.waitForResponse("**/watch/sessions/*");
  await page.locator(".sessions a").click();
  await shows(page, ".session", /record intact.*ann@example.com \(ann-laptop\)/s);
  await shows(page, ".steps", "echo hello");
});

test("a hook that is turned off and a person who is erased show on an open page, which fits a phone", async (context) => {
  const page = await browser.open(context, link, { viewport: { width: 360, height: 700 } });
  await page.goto(`${team.server.urls.bridge}/#/fleet`);
  await shows(page, ".fleet", "bob@example.com");
  ann.project.write(".claude/settings.local.json", '{ "hooks": {} }');
  await ann.project.health();
  await team.server.ok("offboard", "bob@example.com", "--erase");
  await shows(
    page,
    ".fleet > li:first-child",
    /attention.*settings drift.*is changed or turned off\. On the machine, run "ledger hooks install --provider claude-code"/s,
  );
  await shows(page, ".fleet > li:last-child", /revoked.*The name is erased/s);
  expect(await page.innerText("main")).not.toContain("bob");
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBe(0);
  await page.getByRole("link", { name: /^Need attention 1/ }).click();
  await shows(page, "footer", /^1 machine\./);
});
