import { once } from "node:events";
import { createServer, get } from "node:http";
import type { BrowserContextOptions, Page } from "playwright-core";
import { afterAll, beforeAll, expect, type TestContext, test } from "vitest";
import { questions } from "../projectors/http/watch/browser/live/questions.js";
import { Chromium, markup, markupAsShown, shows } from "./support/browser.js";
import { apis, GatewayLedger } from "./support/gateway.js";
import { HookedProject } from "./support/hooks.js";
import { TestLedger } from "./support/ledger.js";
import { startVendors, type Vendors } from "./support/vendors.js";
import { WrittenLog } from "./support/written-log.js";

const ledger = new GatewayLedger();
const browser = new Chromium();
let vendors: Vendors;
let link: string;
let writer: string;

async function record(actionId: string, name: string, phases: string[], sessionId = "chat") {
  const events = phases.map((phase) => ({
    id: `${actionId}.${phase}`,
    kind: "tool",
    phase,
    actionId,
    name,
    sessionId,
  }));
  expect((await ledger.call("/api/v1/events", writer, { events })).status).toBe(200);
}
/** Signs in, and goes to a place. */
async function watch(context: TestContext, place = "actions", url = link, options: BrowserContextOptions = {}) {
  const page = await browser.open(context, url, options);
  await page.goto(`${ledger.urls.bridge}/#/${place}`);
  return page;
}
const post = async (events: object[]) =>
  expect((await ledger.call("/api/v1/events", writer, { events })).status).toBe(200);
const focused = (page: Page) => page.evaluate(() => document.activeElement!.closest("aside, li")?.textContent);
const leaseIn = (url: string) => new URLSearchParams(new URL(url).hash.slice(1)).get("lease")!;

beforeAll(async () => {
  vendors = await startVendors({ final: `The reply ${markup}` });
  await ledger.start(vendors);
  [link, writer] = await Promise.all([ledger.ok("watch"), ledger.lease("worker", "events:write")]);
});
afterAll(() => Promise.all([ledger.dispose(), vendors.close()]));

test("an empty ledger says how to start, and an action then appears with no reload", async (context) => {
  const page = await watch(context);
  await shows(page, ".empty", "Nothing is recorded yet");
  await record("build", "Shell", ["requested"]);
  await shows(page, ".actions li", /Shell.*record incomplete/s);
  await page.keyboard.press("j");
  await shows(page, ".panel", "outcome_pending");
  await record("build", "Shell", ["completed"]);
  await shows(page, ".actions li", /Shell.*record intact/s);
  await shows(page, ".panel", /record intact.*Completed.*2 entries are proved/s);
});

test("the lease leaves the address, survives a reload, and is in no cookie or request line", async (context) => {
  const page = await watch(context);
  const urls: string[] = [];
  page.on("request", (request) => urls.push(request.url()));
  await page.reload();
  await shows(page, ".actions", "Shell");
  expect([page.url(), ...urls].join()).not.toContain("evl_");
  expect(await page.context().cookies()).toEqual([]);
});

test("without a link, or with a revoked one, the page says to run ledger watch", async (context) => {
  const page = await browser.open(context, ledger.urls.bridge);
  await shows(page, "main", /Sign in to Watch.*ledger watch/s);
  const { url, leaseId, scopes, expiresAt } = await ledger.json("watch", "--ttl", "5m");
  expect(scopes).toEqual(["evidence:read"]);
  expect(Date.parse(expiresAt) - Date.now()).toBeLessThan(300_001);
  await page.goto(url);
  await shows(page, ".sessions", "worker");
  await ledger.ok("lease", "revoke", leaseId);
  await shows(page, "main", "This link was revoked");
  expect(await page.locator(".sessions").count()).toBe(0);
});

test("markup in a name stays text in every view, and the keyboard reaches them all", async (context) => {
  await record("odd", markup, ["completed"], "other");
  const page = await watch(context);
  await shows(page, ".actions", markupAsShown);
  await page.keyboard.press("j");
  await shows(page, ".panel h2", markupAsShown);
  await shows(page, ".panel", "request_missing");
  await page.keyboard.press("1");
  await page.locator(".sessions a").first().click();
  await shows(page, ".steps", markupAsShown);
  await page.keyboard.press("4");
  await shows(page, "[aria-label=Tools]", markupAsShown);
  await shows(page, ".legend", /1 intact.*0 incomplete.*1 unreliable/s);
  await page.keyboard.press("6");
  await page.getByText("Which records are unreliable?").click();
  await shows(page, "table", markupAsShown);
  expect([await page.locator("img").count(), await page.title()]).toEqual([0, "SQL · Watch"]);
  await page.keyboard.press("t");
  expect(await page.evaluate(() => getComputedStyle(document.documentElement).colorScheme)).toBe("dark");
});

test("filters and pages reach an action that lies far behind the newest", async (context) => {
  for (let frame = 0; frame < 6; frame += 1) {
    const events = Array.from({ length: 4000 }, (_, place) => {
      const id = `bulk-${frame * 4000 + place}`;
      return { id, kind: "file", phase: "requested", actionId: id, name: id };
    });
    await ledger.call("/api/v1/events", writer, { events });
  }
  const page = await watch(context);
  await shows(page, ".actions li:first-child", "bulk-23999");
  await page.getByText("Older").click();
  await shows(page, ".actions li:first-child", "bulk-23899");
  await page.getByLabel("Record", { exact: true }).selectOption("verified");
  await shows(page, ".actions bdi", /^Shell$/);
  await record("later", "Read", ["requested", "completed"]);
  await shows(page, ".actions bdi", /^Read\nShell$/);
  await page.getByLabel("Search").fill("' OR 1=1 --%");
  await shows(page, ".empty", "No action matches");
  await page.getByLabel("Search").fill("SHEL");
  await shows(page, ".actions bdi", /^Shell$/);
});

test("the browser refuses an entry that was changed on its way, and a log with another key", async (context) => {
  const page = await watch(context);
  await page.route("**/watch/actions/*", async (route) => {
    const json = await (await route.fetch()).json();
    json.entries[1].entry = btoa(atob(json.entries[1].entry).replace("Shell", "Sheep"));
    await route.fulfill({ json });
  });
  await page.goto(`${ledger.urls.bridge}/#/actions?open=build`);
  await shows(page, ".panel", /record unreliable.*tampered/s);
  expect(await page.locator(".timeline").count()).toBe(0);

  const { key } = await WrittenLog.open(TestLedger.forTest().home);
  const other = await browser.open(context, link.replace(/key=.*/, `key=${encodeURIComponent(key)}`));
  await other.goto(`${ledger.urls.bridge}/#/actions?open=build`);
  await shows(other, ".panel", /record unreliable.*untrusted_key/s);
});

test("the health view shows a hook, a receipt and a refusal", async (context) => {
  const project = await new HookedProject(ledger, "claude-code", "shop").install();
  await ledger.run(["adapters", "capabilities", "--agent", "shop", "--adapter", "generic-cli"]);
  await record("build", "Renamed", ["requested"]);
  const page = await watch(context);
  await page.getByRole("link", { name: "Health" }).click();
  await shows(page, "[aria-label=Hooks]", /awaiting first event\s+shop\s+claude-code/);
  await shows(page, "[aria-label='Capability receipts']", /shop\s+generic-cli/);
  await shows(page, "[aria-label='Coverage gaps']", "No gap is known");
  await shows(page, "[aria-label='Refused events']", /event_conflict.*Give each event its own id/s);
  await shows(page, "[aria-label='Security events']", "None");
  await shows(page, "[aria-label='Capability receipts']", "ledger adapters capabilities --agent shop");

  project.write(".claude/settings.local.json", '{ "hooks": {} }');
  await project.health();
  await page.reload();
  await shows(
    page,
    "[aria-label=Hooks]",
    /settings drift.*Run "ledger hooks install --provider claude-code" in its project/s,
  );
});

test("every saved question runs, a bad query says why, and the reader's own is kept", async (context) => {
  for (const query of Object.values(questions))
    expect((await ledger.call("/api/v1/sql", leaseIn(link), { query })).body.message).toBeUndefined();
  const page = await watch(context);
  await page.getByRole("link", { name: "SQL" }).click();
  await page.getByLabel("Query").fill("DELETE FROM actions");
  await page.keyboard.press("Control+Enter");
  await shows(page, "[role=alert]", "read-only");
  await page.getByLabel("Query").fill("SELECT 6 * 7 AS answer");
  page.once("dialog", (dialog) => dialog.accept("Mine"));
  await page.getByRole("button", { name: "Save" }).click();
  await page.reload();
  await page.getByRole("button", { name: "Mine", exact: true }).click();
  await shows(page, "td", /^42$/);
});

test("with the bridge hung, the page stops saying Live, and shows no old row under a new filter", async (context) => {
  const page = await watch(context, "actions?search=shell");
  await shows(page, ".actions", "Shell");
  await shows(page, ".status", "Live");
  await page.route("**/api/v1/sql", () => {});
  await page.getByLabel("Record", { exact: true }).selectOption("fail_closed");
  await shows(page, ".split", "Loading…");
  expect(await page.locator(".actions li").count()).toBe(0);
  await page.route("**/watch/heartbeat", () => {});
  await shows(page, ".status", "Offline");
  await shows(page, "[role=alert]", /does not answer.*may be out of date/);
  await page.unroute("**/watch/heartbeat");
  await shows(page, ".status", "Waiting");
});

test("the ready questions leave out no action for want of a class, an outcome or a price, and keep small costs", async (context) => {
  const call = (id: string, llm: object) => [
    { id: `${id}.1`, kind: "llm", phase: "requested", actionId: id, sessionId: "cheap" },
    { id: `${id}.2`, kind: "llm", phase: "completed", actionId: id, sessionId: "cheap", llm },
  ];
  await post([...call("tiny", { model: "tiny", costUsd: 0.000031 }), ...call("unpriced", { model: "own" })]);
  await record("drop", "drop_database", ["requested", "unknown"]);
  const page = await watch(context, "sql");
  for (const [question, answer] of [
    ["What could have done harm?", /drop_database\s+unclassified/],
    ["What never reported back?", /drop_database\s+unknown/],
    ["Which commands run most?", /drop_database\s+1/],
    ["What does each agent cost a day?", /worker\s+2\s+0.000031\s+1/],
    ["Which sessions cost most?", /worker\s+2\s+0.000031\s+1/],
  ] as const) {
    await page.getByText(question).click();
    await shows(page, "table", answer);
  }
  await page.getByText("What could have done harm?").click();
  await shows(page, "footer", /^100 rows.*there may be more/);
  await page.getByRole("link", { name: "Activity" }).click();
  await shows(page, "[aria-label=Models]", /tiny.*\$0\.000031/);
});

test("search keeps every typed letter, and finds a session's id, an agent and a cause", async (context) => {
  await post([
    { id: "no.1", kind: "tool", phase: "requested", actionId: "no", name: "Fetch", sessionId: "Raw-Session-7" },
    { id: "no.2", kind: "tool", phase: "denied", actionId: "no", cause: "person_refused", sessionId: "Raw-Session-7" },
  ]);
  const [{ session_id }] = await ledger.sql("SELECT session_id FROM actions WHERE action_id = 'no'");
  const page = await watch(context);
  await shows(page, ".actions li", "Fetch");
  // A letter arrives just as each pause is reported, which is when one could be lost.
  const typed = await page.getByLabel("Search").evaluate(async (input: HTMLInputElement) => {
    const type = (letter: string) => {
      input.value += letter;
      input.dispatchEvent(new Event("input", { bubbles: true }));
    };
    for (const letter of "perso") {
      type(letter);
      await new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
    }
    type("n");
    await new Promise((resolve) => setTimeout(resolve, 400));
    return input.value;
  });
  expect(typed).toBe("person");
  for (const text of ["person refused", "Raw-Session-7", session_id.slice(0, 14), "person_refused"]) {
    await page.goto(`${ledger.urls.bridge}/#/actions?search=no-such-thing`);
    await shows(page, ".empty", "No action matches");
    await page.getByLabel("Search").fill(text);
    await shows(page, ".actions li", /^[\d:]+\s+Fetch\s+worker\s+denied: person refused\s+record intact$/);
  }
  await page.getByLabel("Search").fill("WORKER");
  await shows(page, "footer", "100 actions");
});

test("Back closes an action, undoes a filter and finds a query's answer, and the focus follows", async (context) => {
  const page = await watch(context);
  await page.getByLabel("State").selectOption("denied");
  await shows(page, ".actions bdi", /^Fetch$/);
  await page.locator(".actions button").press("Enter");
  await expect.poll(() => focused(page)).toContain("Timeline");
  await page.goBack();
  await page.locator(".panel").waitFor({ state: "detached" });
  expect(await focused(page)).toMatch(/Fetch.*denied/);
  await page.goBack();
  await shows(page, "footer", "100 actions");

  await page.getByRole("link", { name: "SQL" }).click();
  await page.getByText("What was denied, by anyone?").click();
  await page.getByRole("link", { name: "no", exact: true }).click();
  await shows(page, ".panel h2", "Fetch");
  await page.goBack();
  await shows(page, "table", "person_refused");
});

test("on a phone, an open action keeps the keyboard to itself, and names are whole", async (context) => {
  const page = await watch(context, "actions?search=drop", link, { viewport: { width: 360, height: 700 } });
  await shows(page, ".actions bdi", /^drop_database$/);
  expect(await page.locator(".actions .name").evaluate((name) => name.scrollWidth - name.clientWidth)).toBe(0);
  await page.locator(".actions button").click();
  await shows(page, ".panel", "Timeline");
  expect(await page.getByLabel("Search").isVisible()).toBe(false);
  await page.keyboard.press("Escape");
  await expect.poll(() => focused(page)).toMatch(/drop_database.*unknown.*record incomplete$/);
});

test("signing in leads to the bookmarked view, and a cut-off link says that it is", async (context) => {
  const page = await browser.open(context, `${ledger.urls.bridge}/#/actions?state=denied`);
  await shows(page, "main", "Sign in to Watch");
  await page.goto("about:blank");
  await page.goto(link);
  await shows(page, ".actions bdi", /^Fetch$/);
  for (const cut of [link.slice(0, -5), link.replace(/.{9}&key=.*/, "")]) {
    await page.goto("about:blank");
    await page.goto(cut);
    await shows(page, "main", "This link is cut off");
  }
});

test("a tile opens the list of what it counts", async (context) => {
  const timeMicros = (Date.now() - 3 * 86_400_000) * 1000;
  await post(
    ["requested", "denied"].map((phase) => ({
      id: `old.${phase}`,
      kind: "tool",
      phase,
      actionId: "old",
      name: "Old",
      timeMicros,
    })),
  );
  const page = await watch(context, "actions?state=denied");
  await shows(page, ".actions bdi", /^Old\nFetch$/);
  await page.getByRole("link", { name: /^Denied 1 / }).click();
  await shows(page, ".actions bdi", /^Fetch$/);
});

test("a slow query can be cancelled, and neither that nor a double click holds up anybody's SQL", async (context) => {
  const page = await watch(context, "sql");
  let sent = 0;
  // The page that Watch opens on sends queries of its own, and they may come late.
  page.on("request", (request) => request.postData()?.includes("sum(hash(") && (sent += 1));
  for (const turn of [1, 2, 3]) {
    await page.getByLabel("Query").fill(`SELECT sum(hash(range + ${turn})) FROM range(1e13::BIGINT)`);
    await page.getByRole("button", { name: "Run", exact: true }).dblclick();
    await expect.poll(() => sent).toBe(turn);
    // Two queries run at once, and the slow one has a limit of 30 seconds.
    const body = JSON.stringify({ query: "SELECT 1" });
    const headers = { authorization: `Bearer ${leaseIn(link)}`, "content-type": "application/json" };
    const signal = AbortSignal.timeout(15_000);
    expect((await fetch(`${ledger.urls.bridge}/api/v1/sql`, { method: "POST", headers, body, signal })).status).toBe(
      200,
    );
    await page.getByRole("button", { name: "Cancel" }).click();
    await shows(page, ".empty", "The query was cancelled");
  }
});

test("a saved question is replaced or deleted only after a warning, and an error keeps its direction", async (context) => {
  const page = await watch(context, "sql");
  const warnings: string[] = [];
  let agrees = false;
  page.on("dialog", (dialog) => {
    if (dialog.type() === "prompt") return dialog.accept("Mine");
    warnings.push(dialog.message());
    return agrees ? dialog.accept() : dialog.dismiss();
  });
  for (const query of ["SELECT 'first'", "SELECT 'second'"]) {
    await page.getByLabel("Query").fill(query);
    await page.getByRole("button", { name: "Save" }).click();
  }
  await page.getByLabel("Forget Mine").click();
  await page.getByRole("button", { name: "Mine", exact: true }).click();
  await shows(page, "td", /^first$/);
  expect(warnings).toEqual([expect.stringMatching(/^Replace/), expect.stringMatching(/^Delete/)]);
  agrees = true;
  await page.getByLabel("Forget Mine").click();
  await page.getByLabel("Forget Mine").waitFor({ state: "detached" });

  await page.getByLabel("Query").fill('SELECT "a\u202eb"');
  await page.keyboard.press("Control+Enter");
  await shows(page, "[role=alert]", "a\\u202eb");
  expect(await page.innerText("[role=alert]")).not.toContain("\u202e");
});

test("content needs a link made for it and an unlocked vault, and is checked against its digest", async (context) => {
  await ledger.send(apis.chat(false));
  const { action_id } = await ledger.lastCall();
  const unfolded = async (url: string) => {
    const page = await browser.open(context, url);
    await page.goto(`${ledger.urls.bridge}/#/actions?open=${action_id}`);
    const toggle = () => page.locator(".content summary", { hasText: "response" }).click();
    await toggle();
    const again = async () => {
      await toggle();
      await page.locator(".content > :not(summary)").first().waitFor({ state: "detached" });
      await toggle();
    };
    return { page, again };
  };
  await shows((await unfolded(link)).page, ".content", "This link reads only the log");
  const { page, again } = await unfolded(await ledger.ok("watch", "--with-content"));
  await shows(page, ".content", /The reply <\/script><img.*matches its digest/s);

  await page.route("**/watch/content/**", async (route) => {
    const json = await (await route.fetch()).json();
    await route.fulfill({ json: { ...json, data: btoa("Something else") } });
  });
  await again();
  await shows(page, ".content", "does not match its digest");
  await page.unrouteAll();

  const env = { LEDGER_VAULT_PASSPHRASE: "a made-up phrase" };
  await ledger.run(["vault", "init"], { env });
  await shows(page, ".content", "The vault is locked");
  await ledger.run(["vault", "unlock"], { env });
  await shows(page, ".content", "The reply");
  await ledger.ok("vault", "erase", "--action", action_id);
  await shows(page, ".content", "This was erased");
  expect(await page.innerText("main")).not.toContain("The reply");
});

test("a page of another site can neither read, post to nor frame the bridge, even with a lease", async (context) => {
  const site = createServer((_, reply) => reply.writeHead(200, { "content-type": "text/html" }).end("<p>Other</p>"));
  await once(site.listen(0, "127.0.0.1"), "listening");
  context.onTestFinished(() => void site.close());
  const origin = `http://127.0.0.1:${(site.address() as any).port}`;
  const page = await browser.unwatched(context);
  await page.goto(origin);
  const events = [{ id: "foreign", kind: "tool", phase: "requested", actionId: "foreign" }];
  const outcomes = await page.evaluate(
    async ({ bridge, leases, body }) => {
      const frame = document.body.appendChild(Object.assign(document.createElement("iframe"), { src: bridge }));
      await new Promise((resolve) => (frame.onload = resolve));
      const [reading, writing] = leases.map((lease) => ({ authorization: `Bearer ${lease}` }));
      const tries = await Promise.allSettled([
        fetch(`${bridge}/healthz`),
        fetch(`${bridge}/log/checkpoint`, { headers: reading }),
        fetch(`${bridge}/api/v1/events`, { method: "POST", headers: writing, body }),
      ]);
      return tries.map(({ status }) => status);
    },
    { bridge: ledger.urls.bridge, leases: [leaseIn(link), writer], body: JSON.stringify({ events }) },
  );
  expect(outcomes).toEqual(["rejected", "rejected", "rejected"]);
  expect(await page.frames()[1]!.locator("#page").count()).toBe(0);
  expect((await ledger.call("/api/v1/actions/foreign", leaseIn(link))).status).toBe(404);

  // The bridge refuses by itself too, without leaning on the browser.
  const statusWith = async (headers: object) => {
    const all = { authorization: `Bearer ${leaseIn(link)}`, ...headers };
    const [reply] = await once(get(`${ledger.urls.bridge}/log/checkpoint`, { headers: all }), "response");
    return reply.resume().statusCode;
  };
  expect(await Promise.all([{}, { origin }, { host: "other.example" }].map(statusWith))).toEqual([200, 403, 403]);
  const policy = (await ledger.call("/", undefined)).headers.get("content-security-policy");
  expect(policy).toMatch(/^default-src 'none'; script-src 'sha256-[^ ]+'; .*frame-ancestors 'none'$/);
  expect((await ledger.call("/watch/actions/build", undefined)).status).toBe(401);
});
