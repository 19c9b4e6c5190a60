import { randomBytes } from "node:crypto";
import { existsSync, readFileSync, statSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { gzipSync } from "node:zlib";
import type { Page } from "playwright-core";
import { afterAll, beforeAll, expect, test } from "vitest";
import { verifyBundle } from "../adapters/sdk/verify.js";
import { locateHome } from "../infra/home.js";
import { sessionPseudonym } from "../ledger/digests.js";
import { openVault } from "../ledger/vault/writer.js";
import { encodeEvent } from "../proto/event.js";
import { Chromium, markup, markupAsShown, shows } from "./support/browser.js";
import { TestLedger } from "./support/ledger.js";
import { root } from "./support/outside.js";
import { bundleText, WrittenLog } from "./support/written-log.js";

const ledger = new TestLedger();
const browser = new Chromium();
const emptyPage = pathToFileURL(join(root, "dist/verifier.html")).href;
/** Long enough to travel in three pieces. */
const longReply = randomBytes(1_100_000).toString("hex").replace(/.{8}/g, "$& ");
let key: string;
let otherKey: string;
let bundle: any[];

const read = (name: string) => readFileSync(ledger.path(name), "utf8");
const linesOf = (name: string) =>
  read(name)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const urlOf = (name: string) => pathToFileURL(ledger.path(name)).href;
const paste = (page: Page, text: string) => page.getByLabel("The key that you trust").fill(text);
async function give(page: Page, name: string, data?: string | Buffer) {
  if (data !== undefined) writeFileSync(ledger.path(name), data);
  await page.locator("[type=file]").setInputFiles(ledger.path(name));
  await shows(page, ".file", name);
}

beforeAll(async () => {
  const log = await WrittenLog.open(ledger.home);
  const vault = openVault(locateHome(ledger.home), { capture: true, maxMegabytes: 16 })!;
  const step = (phase: string, role: string, text: string) => {
    const owner = { actionId: "ask", sessionId: "s1" };
    const content = [vault.store(owner, role, text)];
    return { bytes: encodeEvent({ ...owner, id: phase, kind: "llm", phase, name: markup, content }) };
  };
  const events = [step("requested", "request", `Say ${markup}`), step("completed", "response", longReply)];
  log.sequencer.accept({ agent: "worker", channel: "gateway", events });
  await log.action("build").action("stray", ["completed"], "other").commit();
  key = log.key;
  otherKey = (await WrittenLog.open(ledger.path("other"))).key;
  await Promise.all([
    ledger.ok("export", "--agent", "worker", "--with-content", "request", "--format", "html", "--out", "page.html"),
    ledger.ok("export", "--agent", "worker", "--with-content", "--out", "content.jsonl"),
    ledger.ok("export", "--all", "--out", "all.jsonl"),
  ]);
  bundle = linesOf("content.jsonl");
});
afterAll(() => ledger.dispose());

test("an exported page shows its key and timeline offline, and is verified only once the reader gives the key", async (context) => {
  const page = await browser.open(context, urlOf("page.html"), { offline: true });
  await shows(page, "h1", "The key is not confirmed yet");
  expect(await page.locator(".signer").innerText()).toBe(key);
  await paste(page, otherKey);
  await shows(page, ".banner", /Record unreliable.*untrusted_key/s);
  expect(await page.locator(".actions").count()).toBe(0);
  await paste(page, `# from the owner\r\n ${key} \r\n`);
  await shows(page, ".banner", /^Record intact.*every action of worker.*1 of 2 parts disclosed/s);
  await shows(page, ".timeline", /Requested.*Completed/s);
});

test("markup in a name and in content stays text, and content that was not chosen is not in the file", async (context) => {
  const page = await browser.open(context, urlOf("page.html"));
  await shows(page, ".actions", markupAsShown);
  await shows(page, ".panel h2", markupAsShown);
  for (const role of ["request", "response"]) await page.locator(".content summary", { hasText: role }).click();
  await shows(page, ".content pre", `Say ${markupAsShown}`);
  await shows(page, ".content", "holds only the digest");
  expect([await page.locator("img").count(), await page.title()]).toEqual([0, "Evidence"]);
  expect(statSync(ledger.path("page.html")).size).toBeLessThan(longReply.length / 4);
});

test("a page with a changed entry fails closed in its own code, on the empty page and in the command", async (context) => {
  const { entry } = bundle.findLast((line) => line.entry);
  writeFileSync(
    ledger.path("changed.html"),
    read("page.html").replace(entry, btoa(atob(entry).replace("Shell", "Sheep"))),
  );
  const own = await browser.open(context, urlOf("changed.html"));
  await shows(own, ".banner", /Record unreliable.*tampered/s);
  expect(await own.locator(".actions").count()).toBe(0);
  const page = await browser.open(context, emptyPage);
  await paste(page, key);
  await give(page, "page.html");
  await shows(page, "h1", /^Record intact$/);
  await give(page, "changed.html");
  await shows(page, ".banner", /Record unreliable.*tampered/s);
  expect(await ledger.json("verify", "--bundle", "changed.html")).toMatchObject({ reasons: ["tampered"] });
  expect(await ledger.json("verify", "--bundle", "page.html")).toMatchObject({
    verdict: "verified",
    content: { referenced: 2, disclosed: 1 },
  });
});

test("the empty page takes a dropped bundle, and lists and filters its actions", async (context) => {
  const page = await browser.open(context, emptyPage);
  await shows(page, "h1", "Drop a bundle here");
  await paste(page, key);
  await page.evaluate((text) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "dropped.jsonl"));
    dispatchEvent(new DragEvent("drop", { dataTransfer }));
  }, read("all.jsonl"));
  await shows(page, ".banner", /^Record incomplete.*2 intact, 0 incomplete, 1 unreliable/s);
  await page.getByLabel("Record", { exact: true }).selectOption("fail_closed");
  await shows(page, ".actions .agent", /^other$/);
  await page.locator(".actions button").click();
  await shows(page, ".panel", "request_missing");
  await page.getByText("1 other entry").click();
  await shows(page, ".panel", "genesis");
});

test("a truncated, reordered, oversized, newer or foreign file gets a clear message", async (context) => {
  const page = await browser.open(context, emptyPage);
  await paste(page, key);
  const [header, first, second, ...rest] = linesOf("all.jsonl");
  const whole = read("all.jsonl");
  for (const [name, data, message] of [
    ["no-statement", bundleText([header, first]), /entries_omitted.*cut short/],
    ["half-a-line", whole.slice(0, -40), /tampered line \d+ is not JSON/],
    ["dropped-entry", bundleText([header, first, ...rest]), /entries_omitted/],
    ["reordered", bundleText([header, second, first, ...rest]), /line 3 is out of order/],
    ["long-line", bundleText([header, "x".repeat(5 << 20)]), /line 2 is over 4194304 bytes/],
    ["newer", bundleText([{ ...header, version: 3 }]), /Could not be checked.*from a newer version/s],
    ["empty", "", /^This is another kind of file.*the file is empty/s],
    ["letter", "Dear auditor", /^This is another kind of file.*not_a_bundle/s],
    ["table", '{"log_index":0,"agent":"worker"}', /^This is another kind of file/],
    ["settings", '{\n"hooks": {}\n}', /^This is another kind of file/],
    ["web-page", "<!doctype html>\n<p>Hello", /^This is another kind of file/],
    ["half-a-header", whole.slice(0, 200), /tampered line 1 is not JSON/],
    ["half-zipped", gzipSync(whole).subarray(0, 200), /cut short/],
    ["zipped", gzipSync(whole), /^Record incomplete/],
    ["windows", Buffer.from(`\ufeff${whole.replaceAll("\n", "\r\n\r\n")}`, "utf16le"), /^Record incomplete/],
  ] as const) {
    await give(page, name, data);
    await shows(page, ".banner", message);
  }
  writeFileSync(ledger.path("vast"), "");
  truncateSync(ledger.path("vast"), 600 << 20);
  await give(page, "vast");
  await shows(page, ".banner", /over 512 MiB.*ledger verify --bundle/);
});

test("choosing a changed file of the same name checks it again", async (context) => {
  const page = await browser.open(context, emptyPage);
  await paste(page, key);
  const choose = async (lines: any[]) => {
    writeFileSync(ledger.path("same.jsonl"), bundleText(lines));
    await page.locator("[type=file]").setInputFiles(ledger.path("same.jsonl"));
  };
  await choose(bundle);
  await shows(page, "h1", /^Record intact$/);
  // A browser tells the page nothing when the field already holds that name.
  expect(await page.locator("[type=file]").inputValue()).toBe("");
  await choose(bundle.toSpliced(-2, 1));
  await shows(page, "h1", /^Record unreliable$/);
});

test("nothing says verified before the key is confirmed, and on a phone nothing covers the warning", async (context) => {
  await ledger.ok("export", "--action", "build", "--format", "html", "--out", "one.html");
  const phone = await browser.open(context, urlOf("one.html"), {
    viewport: { width: 390, height: 700 },
    timezoneId: "Asia/Tokyo",
  });
  await shows(phone, ".actions", "unconfirmed");
  await shows(phone, ".zone", "Asia/Tokyo");
  expect(await phone.getByText("the key is not confirmed").isVisible()).toBe(true);
  await phone.locator(".actions button").click();
  await shows(phone, ".panel", /^The key is not confirmed.*Timeline/s);
  const wide = await browser.open(context, urlOf("page.html"));
  await shows(wide, ".panel", "Timeline");
  for (const page of [phone, wide]) {
    expect(await page.textContent("#page")).not.toMatch(/verified|intact/i);
    expect(await page.locator(".badge.good, .checked.good, .banner.good").count()).toBe(0);
  }
  await paste(wide, key);
  await shows(wide, ".panel h2", "record intact");
});

test("a genuine receipt whose status is fail_closed says so first", async (context) => {
  const own = TestLedger.forTest();
  await own.run([
    "adapters",
    "capabilities",
    "--agent",
    "shop",
    "--adapter",
    "generic-cli",
    "--out",
    ledger.path("receipt.json"),
  ]);
  const page = await browser.open(context, emptyPage);
  await paste(page, await own.ok("keys", "show"));
  await give(page, "receipt.json");
  await shows(page, ".banner.bad", /^Genuine, and it reports that recording is broken.*selection missing/s);
  await shows(page, "[aria-label='Not covered']", "Effective only when");
});

test("search tells apart two agents that share an action id, and finds a session by its client's id", async (context) => {
  const own = TestLedger.forTest();
  const log = await WrittenLog.open(own.home);
  const sessionId = sessionPseudonym(log.key.split("+")[0]!, "Raw-7");
  for (const [agent, name, extra] of [
    ["ann", "Read", { sessionId }],
    ["bob", "Wipe", { cause: "secret_path" }],
  ] as const) {
    const events = ["requested", "denied"].map((phase) => ({
      bytes: encodeEvent({ id: phase, kind: "tool", phase, actionId: "call_1", name, ...extra }),
    }));
    log.sequencer.accept({ agent, channel: "hook", events });
  }
  await log.commit();
  await own.ok("export", "--all", "--format", "html", "--out", ledger.path("two.html"));
  const page = await browser.open(context, urlOf("two.html"));
  for (const [text, agent] of [
    ["read", "ann"],
    ["wipe", "bob"],
    ["Raw-7", "ann"],
    ["secret path", "bob"],
    ["ann", "ann"],
  ]) {
    await page.getByLabel("Search").fill(text!);
    await shows(page, ".actions .agent", new RegExp(`^${agent}$`));
  }
});

test("a damaged export says that it is, and is never blank", async (context) => {
  const whole = read("page.html");
  const page = await browser.unwatched(context);
  for (const [damaged, message] of [
    [whole.slice(0, 3000), /did not start.*damaged or cut short/s],
    [whole.slice(0, 60_000), /did not start.*damaged or cut short/s],
    [whole.replace("<script>", "<script> "), /did not start.*damaged or cut short/s],
    [whole.replace('<script type="application/x-evidence-bundle">\n', ""), /This file is damaged/],
    [whole.slice(0, -300), /Record unreliable/],
  ] as const) {
    writeFileSync(ledger.path("damaged.html"), damaged);
    await page.goto(urlOf("damaged.html"));
    await shows(page, "#page", message);
  }
});

test("the page shows the rows of an attested query", async (context) => {
  await ledger.ok("sql", "SELECT name FROM actions WHERE action_id = 'ask'", "--attest", "rows.jsonl");
  const page = await browser.open(context, emptyPage);
  await give(page, "rows.jsonl");
  await shows(page, "td", markupAsShown);
  await shows(page, ".banner", "signed word");
});

test("changed content fails closed in the page and in the command", async (context) => {
  const changed = bundleText(bundle.with(2, { ...bundle[2], data: btoa(atob(bundle[2].data).replace("Say", "Pay")) }));
  const page = await browser.open(context, emptyPage);
  await give(page, "changed.jsonl", changed);
  await shows(page, ".banner", /Record unreliable.*content of entry 1 does not match/s);
  expect(await ledger.run(["verify", "--bundle", "changed.jsonl"])).toMatchObject({ code: 1 });
});

test("content in pieces verifies whole, and not when a piece is dropped, doubled, swapped or moved", async () => {
  expect(bundle.slice(1, 7).map(({ type }) => type)).toEqual([
    undefined,
    "content",
    undefined,
    "content",
    "content",
    "content",
  ]);
  const verdictOf = async (lines: any[]) => (await verifyBundle(bundleText(lines), { key })).reasons;
  expect(await verdictOf(bundle)).toEqual([]);
  for (const lines of [
    bundle.toSpliced(6, 1),
    bundle.toSpliced(6, 0, bundle[5]),
    bundle.toSpliced(2, 0, bundle[2]),
    bundle.with(4, bundle[5]).with(5, bundle[4]),
    bundle.with(2, bundle[3]).with(3, bundle[2]),
    bundle.with(2, { ...bundle[2], salt: bundle[4].salt }),
    bundle.toSpliced(1, 0, bundle[2]),
  ])
    expect(await verdictOf(lines)).toEqual(["tampered"]);
});

test("content leaves only when asked for, in a private file, and never from a locked vault", async () => {
  expect(linesOf("all.jsonl").filter(({ type }) => type === "content")).toEqual([]);
  expect(statSync(ledger.path("content.jsonl")).mode & 0o777).toBe(0o600);
  const exporting = ["export", "--action", "ask", "--with-content", "--out", "locked.jsonl"];
  expect(await ledger.run([...exporting, "--format", "ocsf"])).toMatchObject({ code: 2 });
  const env = { LEDGER_VAULT_PASSPHRASE: "a made-up phrase" };
  await ledger.run(["vault", "init"], { env });
  expect((await ledger.run(exporting)).stderr).toContain("vault_locked");
  expect(existsSync(ledger.path("locked.jsonl"))).toBe(false);
  expect((await ledger.run(exporting, { env })).stdout).toContain("It discloses 2 parts of content");
});
