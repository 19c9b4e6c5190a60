import { once } from "node:events";
import { createServer, get } from "node:http";
import { afterAll, beforeAll, expect, test } from "vitest";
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
const leaseIn = (url: string) => new URLSearchParams(new URL(url).hash.slice(1)).get("lease")!;

beforeAll(async () => {
  vendors = await startVendors({ final: `The reply ${markup}` });
  await ledger.start(vendors);
  [link, writer] = await Promise.all([ledger.ok("watch"), ledger.lease("worker", "events:write")]);
});
afterAll(() => Promise.all([ledger.dispose(), vendors.close()]));

test("an empty ledger says how to start, and an action then appears with no reload", async (context) => {
  const page = await browser.open(context, link);
  await shows(page, ".empty", "Nothing is recorded yet");
  await record("build", "Shell", ["requested"]);
  await shows(page, ".actions li", /Shell.*partial/s);
  await page.keyboard.press("j");
  await shows(page, ".panel", "outcome_pending");
  await record("build", "Shell", ["completed"]);
  await shows(page, ".actions li", /Shell.*verified/s);
  await shows(page, ".panel", /verified.*Completed.*2 entries are proved/s);
});

test("the lease leaves the address, survives a reload, and is in no cookie or request line", async (context) => {
  const page = await browser.open(context, link);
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
  await shows(page, ".actions", "Shell");
  await ledger.ok("lease", "revoke", leaseId);
  await shows(page, "main", "This link was revoked");
  expect(await page.locator(".actions").count()).toBe(0);
});

test("markup in a name stays text in every view, and the keyboard reaches them all", async (context) => {
  await record("odd", markup, ["completed"], "other");
  const page = await browser.open(context, link);
  await shows(page, ".actions", markupAsShown);
  await page.keyboard.press("j");
  await shows(page, ".panel h2", markupAsShown);
  await shows(page, ".panel", "request_missing");
  await page.keyboard.press("2");
  await shows(page, ".sessions", markupAsShown);
  await page.keyboard.press("3");
  await shows(page, "[aria-label=Tools]", markupAsShown);
  await shows(page, ".legend", /1 verified.*0 partial.*1 fail closed/s);
  await page.keyboard.press("5");
  await page.getByText("What fails closed?").click();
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
  const page = await browser.open(context, link);
  await shows(page, ".actions li:first-child", "bulk-23999");
  await page.getByText("Older").click();
  await shows(page, ".actions li:first-child", "bulk-23899");
  await page.getByLabel("Verdict").selectOption("verified");
  await shows(page, ".actions bdi", /^Shell$/);
  await record("later", "Read", ["requested", "completed"]);
  await shows(page, ".actions bdi", /^Read\nShell$/);
  await page.getByLabel("Search").fill("' OR 1=1 --%");
  await shows(page, ".empty", "No action matches");
  await page.getByLabel("Search").fill("SHEL");
  await shows(page, ".actions bdi", /^Shell$/);
});

test("the browser refuses an entry that was changed on its way, and a log with another key", async (context) => {
  const page = await browser.open(context, link);
  await page.route("**/watch/actions/*", async (route) => {
    const json = await (await route.fetch()).json();
    json.entries[1].entry = btoa(atob(json.entries[1].entry).replace("Shell", "Sheep"));
    await route.fulfill({ json });
  });
  await page.goto(`${ledger.urls.bridge}/#/actions?open=build`);
  await shows(page, ".panel", /fail closed.*tampered/s);
  expect(await page.locator(".timeline").count()).toBe(0);

  const { key } = await WrittenLog.open(TestLedger.forTest().home);
  const other = await browser.open(context, link.replace(/key=.*/, `key=${encodeURIComponent(key)}`));
  await other.goto(`${ledger.urls.bridge}/#/actions?open=build`);
  await shows(other, ".panel", /fail closed.*untrusted_key/s);
});

test("the health view shows a hook, a receipt and a refusal", async (context) => {
  await new HookedProject(ledger, "claude-code", "shop").install();
  await ledger.run(["adapters", "capabilities", "--agent", "shop", "--adapter", "generic-cli"]);
  await record("build", "Renamed", ["requested"]);
  const page = await browser.open(context, link);
  await page.getByRole("link", { name: "Health" }).click();
  await shows(page, "[aria-label=Hooks]", /awaiting first event\s+shop\s+claude-code/);
  await shows(page, "[aria-label='Capability receipts']", /shop\s+generic-cli/);
  await shows(page, "[aria-label='Coverage gaps']", "No gap is known");
  await shows(page, "[aria-label='Refused events']", "event_conflict");
});

test("every saved question runs, a bad query says why, and the reader's own is kept", async (context) => {
  for (const query of Object.values(questions))
    expect((await ledger.call("/api/v1/sql", leaseIn(link), { query })).body.message).toBeUndefined();
  const page = await browser.open(context, link);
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
  await again();
  await shows(page, ".content", "The vault is locked");
  await ledger.run(["vault", "unlock"], { env });
  await again();
  await shows(page, ".content", "The reply");
  await ledger.ok("vault", "erase", "--action", action_id);
  await again();
  await shows(page, ".content", "This was erased");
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
