// One session, as Watch, an exported page and `verify --bundle` tell it.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import type { BrowserContextOptions, Page } from "playwright-core";
import { afterAll, beforeAll, expect, type TestContext, test } from "vitest";
import { waitFor } from "../infra/wait.js";
import { Chromium, markup, markupAsShown, shows } from "./support/browser.js";
import { TestLedger } from "./support/ledger.js";
import { ScriptedSession } from "./support/scripted-session.js";
import { WrittenLog } from "./support/written-log.js";

const ledger = new TestLedger();
const browser = new Chromium();
const links = { plain: "", details: "", content: "" };
let fix: ScriptedSession;
let key: string;

const file = (name: string, access: "read" | "write") => [
  { path: `/home/ann/shop/${name}`, access, source: "named" as const },
];
const leaseIn = (url: string) => new URLSearchParams(new URL(url).hash.slice(1)).get("lease")!;
async function watch(context: TestContext, link: string, place = "", options: BrowserContextOptions = {}) {
  const page = await browser.open(context, link, options);
  if (place) await page.goto(`${ledger.urls.bridge}/#/${place}`);
  return page;
}
const header = (name: string) => JSON.parse(readFileSync(ledger.path(name), "utf8").split("\n")[0]!);

beforeAll(async () => {
  const log = await WrittenLog.open(ledger.home);
  key = log.key;
  for (let number = 0; number < 55; number += 1)
    await new ScriptedSession(log, `old-${number}`, "codex", "/srv/api", Date.now() - 100_000 + number * 1000)
      .prompt(`Chore ${number}`)
      .end();
  await new ScriptedSession(log, "other", "colleague")
    .hooked("secret-project")
    .prompt("Tidy up")
    .step("Read", { summary: "Read README.md" })
    .reply("Done", 0.01)
    .end();
  const edit = { file_path: "/home/ann/shop/src/math.js", old_string: "return a - b;", new_string: "return a + b;" };
  fix = await new ScriptedSession(log, "fix")
    .hooked()
    .prompt(`Fix the sum ${markup}`)
    .step("Edit", { summary: "Edit src/math.js", files: file("src/math.js", "write"), input: edit })
    .step("Bash", {
      summary: "npm test",
      command: "npm test",
      files: file("refused.log", "write"),
      outcome: { phase: "failed", process: { exitCode: 1 } },
    })
    .step("Bash", { summary: "cat .env", files: file(".env", "read"), denied: ["secret_path"] })
    .step("Agent", { summary: "Ask a subagent", launchedId: "sub" })
    .step("WebFetch", {
      summary: "GET api.example.com",
      hosts: [{ host: "api.example.com", source: "named" }],
      subagent: "Explore",
      subagentId: "sub",
    })
    .reply("Let me look", 0.25, "Grep")
    .prompt("Commit it")
    .step("Bash", { summary: "git commit", commits: [{ id: "93c226f1", subject: "Mend the sum" }] })
    .reply("It is committed now.", 0.5)
    .end();
  await log.store.close();
  await ledger.up();
  await waitFor(async () => (await ledger.alertRules()).includes("coverage-gap"), 30_000, 500);
  links.plain = await ledger.ok("watch");
  links.details = await ledger.ok("watch", "--with-details", "--reader", "dana");
  links.content = await ledger.ok("watch", "--with-content", "--reader", "eve");
});
afterAll(() => ledger.dispose());

/** What every page that may show details shows of the session. */
async function expectStory(page: Page) {
  await shows(page, ".session", /record incomplete.*claude-code.*\/home\/ann\/shop.*on main/s);
  await shows(
    page,
    ".figures",
    /Actions\s+8\s+Cost\s+\$0\.75.*Files changed\s+1\s+Denied\s+1\s+Alerts\s+1\s+Gaps\s+1/s,
  );
  await shows(page, ".session .notice", "the installed hook never saw 1 tool call");
  await shows(page, ".prompt", `Fix the sum ${markupAsShown}`);
  await shows(
    page,
    ".turns",
    /Edit src\/math.js.*npm test\s+exit 1.*cat .env\s+denied\s+Denied because it reads a file.*GET api.example.com.*Gap\s+Grep.*Commit it.*commit 93c226f/s,
  );
  await shows(
    page,
    ".touched",
    /Files changed 1\s+src\/math.js\s+A failed call tried to change 1\s+refused.log\s+Hosts 1\s+api.example.com\s+Commits 1\s+93c226f Mend the sum$/,
  );
  expect(await page.locator(".steps li", { hasText: "GET api" }).getAttribute("style")).toContain("--depth: 1");
  expect(await page.locator("img").count()).toBe(0);
}

test("Watch opens on sessions, which can be paged and searched, and a row agrees with its page", async (context) => {
  const page = await watch(context, links.details);
  await shows(
    page,
    ".sessions li:first-child",
    /Fix the sum.*8 actions\s+1 file changed\s+1 denied\s+1 alert\s+1 gap\s+\$0\.75\s+\w+ risk\s+record incomplete/s,
  );
  await page.getByText("Older").click();
  await shows(page, ".sessions .title", /^Chore 6\n.*Chore 0$/s);
  for (const [text, title] of [
    ["old-17", /^Chore 17$/],
    ["API.example", /^Fix the sum[^\n]*$/],
  ] as const) {
    await page.getByLabel("Search").fill(text);
    await shows(page, ".sessions .title", title);
  }
  await page.locator(".sessions a").click();
  await expectStory(page);
  await page.getByRole("button", { name: "src/math.js", exact: true }).click();
  await shows(page, ".steps code", /^Edit src\/math.js$/);
  await page.getByText("List its actions").click();
  await shows(page, ".actions", /Bash\s*cat .env\s+claude-code\s+denied: secret path.*Edit\s*src\/math.js/s);
  await page.getByLabel("Search").fill("shop/src");
  await shows(page, ".actions bdi", /^Edit$/);
});

test("on a phone, a session keeps its time and its whole name, and nothing runs off the page", async (context) => {
  const page = await watch(context, links.details, "", { viewport: { width: 360, height: 700 } });
  await shows(page, ".sessions li:first-child", /claude-code.*\d\d:\d\d/s);
  const overflow = () => page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
  expect(await overflow()).toBe(0);
  await page.locator(".sessions a").first().click();
  await shows(page, ".turns", /\d\d:\d\d:\d\d\s+Edit src\/math.js/);
  expect(await overflow()).toBe(0);
});

test("with content, a streamed reply reads as text and an edit as a diff, with the raw bytes one click away", async (context) => {
  const page = await watch(context, links.content, "sessions?id=fix");
  await shows(page, ".reply", /^Let me look\nIt is committed now\.$/);
  await page.keyboard.press("j");
  await shows(page, ".diff", /^-return a - b;\n+\+return a \+ b;/);
  await page.locator(".content", { hasText: "request" }).getByText("Raw bytes").click();
  await shows(page, ".content pre", '"old_string":"return a - b;"');
  await page.locator(".calls summary").last().click();
  await page.locator(".calls button").click();
  await page.locator(".content summary", { hasText: "response" }).click();
  await shows(page, ".panel .passages", /^Assistant\s+It is committed now\.$/);
});

test("a link without the scope gets no detail by any route, and one for details gets no other content", async (context) => {
  const page = await watch(context, links.plain);
  const bodies: Promise<string>[] = [];
  page.on("response", (response) => bodies.push(response.text().catch(() => "")));
  await page.locator(".sessions a").first().click();
  await shows(page, ".turns", /A prompt that is not disclosed here.*Edit.*denied/s);
  await shows(page, "main", "ledger watch --with-details");
  expect((await Promise.all(bodies)).join()).not.toMatch(/"salt"|math\.js/);

  const [{ log_index: index }] = await ledger.sql("SELECT min(log_index) AS log_index FROM events WHERE name = 'Edit'");
  const onlyVault = await ledger.lease("old-link", "evidence:read,vault:read");
  const statuses = (lease: string) =>
    Promise.all([
      ledger.call(`/watch/content/${index}/0`, lease),
      ledger.call("/api/v1/sql", lease, { query: "SELECT count(*) FROM prompts" }),
      ledger.call(`/watch/content/${index}/1`, lease),
    ]).then((replies) => replies.map(({ status }) => status));
  expect(await statuses(leaseIn(links.plain))).toEqual([403, 403, 403]);
  expect(await statuses(onlyVault)).toEqual([403, 403, 200]);
  expect(await statuses(leaseIn(links.details))).toEqual([200, 200, 403]);
});

test("each reader's access to a session is in the log, once however often the page asks", async () => {
  const reads = await ledger.sql(`
    SELECT body ->> 'reader' AS reader, body ->> 'what' AS what, body ->> 'via' AS via FROM records
    WHERE type = 'read' AND list_contains(body ->> '$.sessionIds[*]', '${fix.id}') ORDER BY ALL`);
  // Whether the list of sessions had loaded before the other reader left it is a matter of timing.
  expect(reads.map((read) => Object.values(read).join(" ")).filter((read) => read !== "eve details sql")).toEqual([
    "dana details sql",
    "dana details watch",
    "eve content watch",
    "eve details watch",
    "old-link content watch",
  ]);
});

test("the browser shows no detail that was changed on its way, and no story from a changed entry", async (context) => {
  const page = await watch(context, links.details, "health");
  let change = (entries: any[]) => {
    for (const { details } of entries)
      if (details) details.data = btoa(atob(details.data).replace("cat .env", "cat a.md"));
  };
  await page.route("**/watch/entries*", async (route) => {
    const json = await (await route.fetch()).json();
    change(json.entries);
    await route.fulfill({ json });
  });
  await page.goto(`${ledger.urls.bridge}/#/sessions?id=fix`);
  await shows(page, ".limits", "The details of 1 step or prompt do not match");
  expect(await page.innerText("main")).not.toContain("cat a.md");
  change = (entries) => void entries.pop();
  await page.reload();
  await shows(page, "main", /Record unreliable.*tampered/s);
});

test("verify completes the start of the ledger's own ids, and never of a producer's", async () => {
  expect((await ledger.json("verify", "--session", fix.id.slice(0, 14))).sessionId).toBe(fix.id);
  expect((await ledger.json("show", "fix.Edit")).summary).toBe("Edit src/math.js");
  expect((await ledger.json("verify", "--action", "fix.Edit")).reasons).toEqual(["action_not_found"]);
});

test("a session with a gap is exported with the verdict of verify --session, and any other in version 1", async () => {
  await ledger.ok("export", "--session", "fix", "--out", "gap.jsonl");
  const { verdict, reasons, findings, counts } = await ledger.json("verify", "--session", "fix");
  expect([verdict, reasons]).toEqual(["partial", ["coverage_gap"]]);
  expect(await ledger.json("verify", "--bundle", "gap.jsonl", "--replay")).toMatchObject({
    verdict,
    reasons,
    findings,
    counts,
    warnings: [],
    replayed: true,
  });
  const entries = readFileSync(ledger.path("gap.jsonl"), "utf8")
    .trim()
    .split("\n")
    .map((line) => atob(JSON.parse(line).entry ?? ""));
  expect(entries.filter((entry) => entry.includes("hook_install"))).toEqual([
    expect.not.stringContaining("secret-project"),
  ]);
  await ledger.ok("export", "--session", "other", "--out", "whole.jsonl");
  expect([header("gap.jsonl").version, header("whole.jsonl").version]).toEqual([2, 1]);
});

test("verify --bundle --show tells the story of ledger show, prints what is disclosed, and nothing under another key", async () => {
  await ledger.ok("export", "--session", "fix", "--with-content", "--out", "all.jsonl");
  const shown = await ledger.json("verify", "--bundle", "all.jsonl", "--show");
  expect(shown.stories).toEqual([{ ...(await ledger.json("show", "fix")), isWhole: true }]);
  const { code, stdout } = await ledger.run(["verify", "--bundle", "all.jsonl", "--show"]);
  expect([code, stdout]).toEqual([
    3,
    expect.stringMatching(/npm test.*\| -return a - b;.*Assistant\n {2}\| It is committed now\./s),
  ]);
  expect(stdout).not.toContain("\u202e");
  const otherKey = (await WrittenLog.open(TestLedger.forTest().home)).key;
  expect((await ledger.run(["verify", "--bundle", "all.jsonl", "--show", "--key", otherKey])).stdout).not.toContain(
    "npm test",
  );
});

test("an exported page tells the same story, and calls an excerpt one", async (context) => {
  await ledger.ok("export", "--session", "fix", "--with-details", "--format", "html", "--out", "story.html");
  const page = await browser.open(context, pathToFileURL(ledger.path("story.html")).href);
  await page.getByLabel("The key that you trust").fill(key);
  await shows(page, ".banner", /^Record incomplete.*coverage_gap/s);
  await expectStory(page);
  expect(await page.locator(".reply").count()).toBe(0);
  await page.getByRole("button", { name: "Actions" }).click();
  await page.getByLabel("Search").fill("api.example");
  await shows(page, ".actions li", /^[\d:]+\s+WebFetch\s*GET api.example.com/);

  await ledger.ok("export", "--agent", "colleague", "--with-details", "--format", "html", "--out", "some.html");
  const some = await browser.open(context, pathToFileURL(ledger.path("some.html")).href);
  await some.getByRole("button", { name: "Story" }).click();
  await shows(some, ".session", "The key is not confirmed");
  expect(await some.textContent("#page")).not.toMatch(/intact|is complete/i);
  await some.getByLabel("The key that you trust").fill(key);
  await shows(some, "h1", "Record intact");
  await some.getByRole("button", { name: "Story" }).click();
  await shows(some, ".session", "the session may have had more");
});

test("an erasure takes the details off every open page, and the proofs still hold", async (context) => {
  const pages = await Promise.all(
    ["sessions?id=fix", "sessions", "sql"].map((place) => watch(context, links.content, place)),
  );
  await pages[2]!.getByLabel("Query").fill("SELECT text FROM prompts");
  await pages[2]!.keyboard.press("Control+Enter");
  for (const page of pages) await shows(page, "main", "Fix the sum");
  await ledger.ok("vault", "erase", "--session", "fix");
  for (const page of pages)
    await expect
      .poll(() => page.innerText("main"), { timeout: 20_000 })
      .not.toMatch(/Fix the sum|math\.js|committed now/);
  await shows(pages[0]!, ".turns", /A prompt that was erased.*Edit/s);
  await shows(pages[0]!, ".figures", /Actions\s+8/);
});
