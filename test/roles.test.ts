// People on a team's ledger: signing in with a key and at a provider, approving, reading, and every route for every role.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import type { Page } from "playwright-core";
import { Agent, request } from "undici";
import { afterAll, beforeAll, expect, type TestContext, test } from "vitest";
import { defaultPolicy } from "../ingest/edge/gate/default-policy.js";
import { Chromium, shows } from "./support/browser.js";
import { filesHolding } from "./support/hooks.js";
import { root } from "./support/outside.js";
import { TestProvider } from "./support/provider.js";
import { type TestMachine, TestTeam } from "./support/team.js";

const team = new TestTeam();
const { server } = team;
const provider = new TestProvider();
const chromium = new Chromium();
const person = { env: { LEDGER_ROLE_PASSPHRASE: "a made-up passphrase" } };
const phone = { viewport: { width: 375, height: 700 }, isMobile: true, hasTouch: true };
/** The first has an agent and no role key. The second's person is an admin, by a key. */
let dev: TestMachine, admin: TestMachine;
let adminInvitation = "";
let dispatcher: Agent;

beforeAll(async () => {
  await team.start();
  dispatcher = new Agent({ connect: { ca: readFileSync(join(server.home, "team/certificate.pem")) } });
  Object.assign(provider.accounts, {
    dev: { groups: ["leads", "audit"] },
    lead: { groups: "leads" },
    auditor: { groups: ["audit"] },
    outsider: { groups: ["sales"] },
    unverified: { groups: ["owners"], email: "admin@example.com", email_verified: false },
  });
  const policy = defaultPolicy.replace(
    "\nrules:\n",
    "\nrules:\n  - { name: two, commands: cargo publish*, outcome: ask, quorum: 2 }\n",
  );
  await Promise.all([provider.serve(team), team.seal("approvals: { wait: 5m }\n", policy)]);
  [admin, adminInvitation] = [team.machine(), await team.invite("admin", "--role", "admin")];
  [dev] = await Promise.all([
    team.joined("dev", ["--mode", "control", "--content", "details"]),
    admin.join(adminInvitation, [], person),
  ]);
});
afterAll(async () => {
  provider.close();
  await Promise.all([team.dispose(), dispatcher.destroy()]);
});

async function call(route: string, token?: string, body: object = {}, base = team.url) {
  const [method, path] = route.split(" ") as ["GET" | "POST", string];
  const headers = {
    ...(token && { authorization: `Bearer ${token}` }),
    ...(method === "POST" && { "content-type": "application/json" }),
  };
  const reply = await request(base + path, {
    method,
    headers,
    dispatcher,
    body: method === "POST" ? JSON.stringify(body) : null,
  });
  const text = await reply.body.text();
  return {
    status: reply.statusCode,
    body: String(reply.headers["content-type"]).includes("json") ? JSON.parse(text) : text,
  };
}

async function signedIn(context: TestContext, account: string, place = "", options = {}): Promise<Page> {
  const page = await chromium.unwatched(context, { ignoreHTTPSErrors: true, ...options });
  await provider.signIn(page, `${team.url}/${place}`, account);
  return page;
}

async function tokenIn(page: Page): Promise<string> {
  await page.getByRole("button", { name: "Your sign-in" }).waitFor();
  return page.evaluate('sessionStorage.getItem("lease")');
}

const fileOf = (machine: TestMachine, name: string) => JSON.parse(readFileSync(join(machine.home, name), "utf8"));

async function waiting(text: string): Promise<any> {
  let found;
  const look = async () =>
    (found = (await server.json("approvals", "list")).find((one: any) => one.summary?.includes(text)));
  await expect.poll(look, { timeout: 30_000 }).toBeDefined();
  return found;
}

const tokens: Record<string, string | undefined> = {};

test("a second person approves on a phone, having seen the call, and its own person cannot", async (context) => {
  await dev.project.send("UserPromptSubmit", { prompt: "Ship the release" });
  await dev.ask("git status");
  const asked = dev.ask(`npm publish --tag '<img src=x onerror=alert(1)>\u202e'`);
  const { id, actionId } = await waiting("npm publish");

  const own = await signedIn(context, "dev", `#/approvals?id=${id}`);
  await shows(own, ".answers", "your own agent's");
  expect(await own.getByRole("button", { name: "Approve" }).count()).toBe(0);
  tokens.dev = await tokenIn(own);
  const { previewId } = (await call(`GET /api/v1/approvals/${id}`, tokens.dev)).body;
  const votes = `POST /api/v1/approvals/${id}/votes`;
  expect((await call(votes, tokens.dev, { vote: "approve", previewId })).body.message).toContain("your own agent's");

  const page = await signedIn(context, "lead", `#/approvals?id=${id}`, phone);
  tokens.approver = await tokenIn(page);
  expect((await call(votes, tokens.approver, { vote: "approve" })).body.message).toContain("Look at it first");
  await shows(page, ".approval pre", "npm publish --tag '<img src=x onerror=alert(1)>\\u{202e}'");
  await shows(page, ".approval dl", /dev@example.com, with claude-code on dev-laptop.*the policy for deploy actions/s);
  await shows(page, ".lead-up", /Ship the release.*git status/s);
  expect(await page.evaluate("document.documentElement.scrollWidth")).toBe(375);
  await page.getByRole("button", { name: "Approve" }).tap();
  expect((await asked).told).toBe("allow");
  await shows(page, ".approval", /approved and used.*Approved by\s+lead@example.com/s);
  expect((await dev.json("verify", "--action", actionId)).approvedBy).toEqual(["lead@example.com"]);

  await page.getByRole("button", { name: "Your sign-in" }).tap();
  await page.getByRole("checkbox").check();
  await page.evaluate("sessionStorage.clear()");
  await page.goto("about:blank");
  await page.goto(`${team.url}/#/actions?open=${actionId}`);
  await shows(page, ".panel", /Approved by\s+lead@example.com/);
});

test("a quorum counts each person once, whether they answer from their own machine or over the API", async () => {
  const asked = dev.ask("cargo publish");
  const { id } = await waiting("cargo publish");
  const approve = (env: Record<string, string>) => admin.run(["approvals", "approve", id, "--yes"], { env });
  expect((await approve({ LEDGER_ROLE_PASSPHRASE: "not the passphrase" })).stderr).toContain("not the passphrase of");
  expect((await approve(person.env)).stderr).toContain('because of the rule "two"');
  expect((await approve(person.env)).stdout).toContain("pending, with 1 of 2 approvals");
  const { previewId } = (await call(`GET /api/v1/approvals/${id}`, tokens.approver)).body;
  await call(`POST /api/v1/approvals/${id}/votes`, tokens.approver, { vote: "approve", previewId });
  expect((await asked).told).toBe("allow");
});

test.for([
  ["outsider", "outsider@example.com is in no group that has a role"],
  ["unverified", "has not verified admin@example.com"],
  ["nobody", "access_denied"],
])("the account %s is not signed in, and is told why", async ([account, why], context) => {
  await shows(await signedIn(context, account!), "main", why!);
});

test("a provider's answer is of no use in a browser that did not ask for it", async (context) => {
  const page = await chromium.unwatched(context, { ignoreHTTPSErrors: true });
  await page.goto(`${team.url}/sign-in/callback?code=made-up&state=made-up`);
  await shows(page, "main", "did not start in this browser");
});

test("a terminal signs in with a code that only its own person can enter, and then reads but cannot act", async (context) => {
  expect((await dev.run(["sessions"])).stderr).toContain('run "ledger login" first');
  let code = "";
  const login = dev.run(["login"], { onStderr: (text) => (code = /code (\S+)/.exec(text)?.[1] ?? code) });
  await expect.poll(() => code, { timeout: 30_000 }).not.toBe("");
  expect((await call("POST /sign-in/terminal", tokens.approver, { code })).status).toBe(404);
  const page = await signedIn(context, "dev", "#/terminal");
  await page.getByLabel("Code").fill(code.toLowerCase());
  await page.keyboard.press("Enter");
  expect((await login).stdout).toContain("Signed in as dev@example.com (approver, auditor)");
  const kept = fileOf(dev, "sign-in.json").token;
  expect((await call("POST /sign-in/terminal", kept, { code })).status).toBe(403);
  expect((await call("POST /api/v1/approvals/apr_0/votes", kept)).status).toBe(403);
  await dev.ok("logout");
  expect((await call("GET /log/checkpoint", kept)).status).toBe(401);
});

test("an admin reads another's work from a joined machine, as the server tells it, and each read is logged", async () => {
  const [{ actionId, sessionId }] = await server.json("actions", "--agent", "claude-code", "--state", "completed");
  expect((await admin.json("verify", "--action", actionId)).reasons).toEqual(["action_not_found"]);
  expect((await admin.run(["login"], person)).code).toBe(0);
  await dev.ok("flush");
  for (const args of [
    ["show", sessionId.slice(0, 12)],
    ["sessions", "--person", "dev@example.com"],
    ["search", "cargo"],
    ["sql", "SELECT command, [1, 2] AS list FROM details ORDER BY 1"],
  ]) {
    const [there, here] = await Promise.all([server.ok(...args), admin.ok(...args)]);
    expect(here).toBe(there);
    expect(here).toMatch(/cargo publish|Ship the release/);
  }
  const [verified, fleet, actions] = await Promise.all([
    admin.json("verify", "--action", actionId),
    admin.ok("fleet"),
    admin.json("actions", "--person", "dev@example.com"),
    admin.ok("export", "--action", actionId, "--out", "call.jsonl"),
  ]);
  expect([verified.verdict, fleet.includes("dev-laptop"), actions.length]).toEqual(["verified", true, 3]);
  expect(await server.sql(`FROM records WHERE type = 'read' AND (body->>'reader') = '${admin.person}'`)).not.toEqual(
    [],
  );
});

const signIns = "approver auditor admin keptAdmin";
/** Who gets past each route's check. `link` is from "ledger watch", and works only on the bridge. */
const allowed: Record<string, string> = {
  "GET /": "anyone",
  "GET /sign-in/methods": "anyone",
  "GET /sign-in/start": "anyone",
  "GET /sign-in/callback": "anyone",
  "POST /sign-in/key": "anyone",
  "GET /sign-in/who": signIns,
  "POST /sign-in/terminal": signIns,
  "POST /team/v1/role-keys": "anyone",
  "POST /team/v1/terminals": "machine",
  "GET /api/v1/actions/:id": `${signIns} link`,
  "GET /api/v1/proofs/:index": `${signIns} link`,
  "POST /api/v1/sql": `${signIns} link`,
  "GET /api/v1/fleet": `${signIns} link`,
  "GET /log/checkpoint": `${signIns} link`,
  "GET /log/tile/*": `${signIns} link`,
  "GET /watch/heartbeat": `${signIns} link`,
  "GET /watch/actions/:id": `${signIns} link`,
  "GET /watch/sessions/:id": `${signIns} link`,
  "GET /watch/entries": `${signIns} link`,
  "GET /watch/content/:index/:place": `${signIns} link`,
  "GET /watch/approvals": `${signIns} link`,
  "GET /watch/approvers": `${signIns} link`,
  "GET /api/v1/approvals": `${signIns} link`,
  "GET /api/v1/approvals/:id": `${signIns} link`,
  "POST /api/v1/approvals/:id/votes": "approver admin",
  "GET /watch/destinations": `${signIns} link`,
  "POST /api/v1/alerts/:id/ack": "approver admin",
  "GET /api/v1/people": "auditor admin keptAdmin",
  "POST /api/v1/invitations": "admin",
  "POST /api/v1/people/:id/revocations": "admin",
  "POST /team/v1/feed": "machine",
  "GET /team/v1/news": "machine",
  "POST /team/v1/frames": "machine",
  "POST /team/v1/claims": "machine",
  "POST /team/v1/previews": "",
  "GET /team/v1/approvers": "machine",
  "POST /team/v1/parts": "machine",
  "POST /team/v1/entries": "machine",
  "POST /team/v1/bundle": "machine",
  "POST /sign-out": signIns,
};

/** The routes that the server's plugins register, so that a new one fails the test until it has a row above. */
async function registeredRoutes(): Promise<string[]> {
  const built = (path: string) => import(join(root, "dist", path));
  const app = (await built("infra/http.js")).createHttpServer();
  const routes: string[] = [];
  app.addHook("onRoute", ({ method, url }: any) => void (method !== "HEAD" && routes.push(`${method} ${url}`)));
  const host = { team: { server: { home: {}, records: { follow: () => ({}) } }, presence: {} }, prefix: "/team/v1" };
  for (const add of Object.values<any>((await built("cli/services/reader-routes.js")).readerRoutes(host.team)))
    add(app);
  app.register((await built("ingest/server/team/routes.js")).memberRoutes, host);
  app.register((await built("cli/services/member-reads.js")).memberReadRoutes, host);
  await app.ready();
  return routes;
}

test("every route admits exactly the roles that it should, at the team's address and on the bridge", async (context) => {
  expect((await registeredRoutes()).sort()).toEqual(Object.keys(allowed).sort());
  const leaseIn = ({ stdout }: { stdout: string }) => new URLSearchParams(new URL(stdout).hash.slice(1)).get("lease")!;
  const [link, ofAdmin, agent, auditor] = await Promise.all([
    server.run(["watch"]).then(leaseIn),
    admin.run(["watch"], person).then(leaseIn),
    server.lease("bot", "events:write,gateway:llm"),
    signedIn(context, "auditor").then(tokenIn),
  ]);
  const callers = {
    nobody: undefined,
    // Its person is an admin.
    machine: fileOf(admin, "link.json").lease,
    agent,
    link,
    approver: tokens.approver,
    auditor,
    admin: ofAdmin,
    keptAdmin: fileOf(admin, "sign-in.json").token,
  };
  const admitted = async (route: string, base: string): Promise<string[]> => {
    const asked = Object.entries(callers).map(async ([name, token]) => {
      const { status, body } = await call(route.replace(/:\w+|\*/g, "0"), token, {}, base);
      expect(status, `${name} at ${route}`).toBeLessThan(500);
      return status === 401 || status === 403 || /no such route/.test(body.message) ? [] : [name];
    });
    return (await Promise.all(asked)).flat();
  };
  const among = (names: string, but: string): string[] =>
    Object.keys(callers).filter((name) => names === "anyone" || (name !== but && names.split(" ").includes(name)));

  const previewFor = async (token?: string) => {
    const [{ id }] = (await call("GET /api/v1/approvals?all=1", token, {}, server.urls.bridge)).body.approvals;
    return JSON.stringify((await call(`GET /api/v1/approvals/${id}`, token, {}, server.urls.bridge)).body);
  };
  expect(await previewFor(link)).not.toMatch(/Ship the|example\.com|"command"/);
  expect(await previewFor(auditor)).toMatch(/dev@example\.com.*"command"/);
  expect((await call("POST /api/v1/sql", tokens.approver, { query: "FROM details" })).body.code).toBe(
    "lease_forbidden",
  );

  const { paths } = (await server.call("/openapi.json", link)).body;
  for (const [path, operations] of Object.entries<any>(paths))
    if (operations.post && !(`POST ${path.replace(/\{(\w+)\}/g, ":$1")}` in allowed)) {
      const wanted = operations.post.security[0].lease[0] === "events:write" ? /^agent$/ : /^(?!.*(nobody|machine))/;
      expect((await admitted(`POST ${path}`, server.urls.bridge)).join(), path).toMatch(wanted);
      expect(await admitted(`POST ${path}`, team.url), path).toEqual([]);
    }
  for (const [route, names] of Object.entries(allowed)) {
    const isTeams = /team\/v1|start|callback/.test(route);
    if (route !== "POST /sign-out")
      expect(await admitted(route, server.urls.bridge), `${route} on the bridge`).toEqual(
        isTeams ? [] : among(names, "machine"),
      );
    expect(await admitted(route, team.url), route).toEqual(among(names, "link"));
  }
});

test("an admin invites and revokes from their machine, and a role goes to one key only", async (context) => {
  const accept = (input: string) => dev.run(["roles", "accept"], { ...person, input });
  expect((await accept(adminInvitation)).stderr).toContain("already given its role to a key");
  const { stdout: invitation } = await admin.run(
    ["invite", "--person", "dev@example.com", "--role", "auditor"],
    person,
  );
  expect((await accept(invitation)).stdout).toContain("has the role auditor");
  expect((await dev.run(["invite", "--person", "new@example.com"], person)).stderr).toContain("does not allow");
  expect(filesHolding(server.home, "dev@example.com")).toEqual([]);

  await admin.run(["roles", "revoke", "dev@example.com"], person);
  expect((await call("GET /log/checkpoint", tokens.dev)).body.code).toBe("lease_revoked");
  expect((await dev.run(["login"], person)).stderr).toContain("has revoked it");
  await server.ok("offboard", "lead@example.com");
  await shows(await signedIn(context, "lead"), "main", "you were offboarded");
});
