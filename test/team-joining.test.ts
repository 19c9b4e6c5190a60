// Joining a team, what is refused on the way, and what a machine and its server can hold each other to.
import { once } from "node:events";
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { Connection } from "../ingest/edge/remote/connection.js";
import { recordEvent } from "../ledger/state/record.js";
import { formatInvitation, parseInvitation } from "../ledger/team/invitation.js";
import { encodeEvent } from "../proto/event.js";
import { encodeSubmission } from "../proto/frame.js";
import { decodeReceipt } from "../proto/receipt.js";
import { run } from "./support/ledger.js";
import { startProxy } from "./support/proxy.js";
import { freePort, type TestMachine, TestTeam } from "./support/team.js";

const team = new TestTeam();
const { server } = team;
let laptop: TestMachine;
const soon = { timeout: 30_000, interval: 250 };

beforeAll(async () => {
  await team.start();
  await team.seal();
});
afterAll(() => team.dispose());

const linkOf = (machine: TestMachine) => JSON.parse(readFileSync(join(machine.home, "link.json"), "utf8"));
const problemOf = async (machine: TestMachine) => (await machine.json("status")).server.problem?.code;

test("a home with a log and a hook of its own joins; the hook goes on, and the old log still verifies", async () => {
  laptop = team.machine();
  await laptop.project.install(["--mode", "warn"]);
  await laptop.ask("ls");
  const [{ actionId }] = await laptop.json("actions");
  // As a mail program would pass it on.
  const wrapped = `\ufeff"${(await team.invite("first")).replace(/.{60}/g, "$&\r\n")}"\r\n`;
  const { formerHome, hooks } = await laptop.join(wrapped);
  expect(hooks).toBe(1);
  expect(await laptop.json("--home", formerHome, "verify", "--action", actionId)).toMatchObject({
    verdict: "verified",
  });
  expect(readdirSync(laptop.home)).not.toContain("keys");

  expect((await laptop.ask("cat .env")).told).toBe("nothing");
  await laptop.ok("flush");
  expect(
    await server.sql(
      "SELECT machine_id, cause FROM events WHERE phase = 'note' AND channel = 'hook' AND action_id NOT NULL",
    ),
  ).toEqual([{ machine_id: laptop.id, cause: "would_deny" }]);
  await laptop.project.install(["--mode", "control"]);
  expect(await laptop.project.health()).toMatchObject({ mode: "control", reasons: [] });
});

test("a used, expired, mistyped or foreign invitation and a wrong certificate are refused, and change nothing", async () => {
  const [used, expired, fresh] = [
    await team.invite("second"),
    await team.invite("second", "--ttl", "1ms"),
    await team.invite("second"),
  ];
  const racers = [team.machine(), team.machine()];
  const raced = await Promise.all(racers.map((machine) => machine.run(["join"], { input: used })));
  expect(raced.map(({ code }) => code).sort()).toEqual([0, 1]);
  expect(raced.map(({ stderr }) => stderr).join("")).toMatch(/invitation_used.*Ask for a new one/);
  await Promise.all(racers.map((machine) => machine.down()));

  const changed = (change: object) => formatInvitation({ ...parseInvitation(fresh), ...change });
  const machine = team.machine();
  for (const [input, refusal] of [
    [expired, /invitation_expired.*Ask for a new one/],
    [fresh.replace(/(?<=^.{40})./, (one) => (one === "a" ? "b" : "a")), /invitation_invalid.*mistyped.*Copy all/],
    ["", /invitation_invalid/],
    [changed({ secret: "x".repeat(32) }), /invitation_invalid.*did not issue/],
    [changed({ certificate: "0".repeat(64) }), /certificate_mismatch.*nothing was sent/],
    [changed({ url: `https://127.0.0.1:${await freePort()}` }), /ledger_unavailable.*HTTPS_PROXY/],
  ] as const)
    expect(await machine.run(["join"], { input })).toMatchObject({ code: 1, stderr: expect.stringMatching(refusal) });
  expect(existsSync(join(machine.home, "link.json"))).toBe(false);

  // The fresh one is still unused, and works through a proxy alone.
  const asked = await startProxy(team.url);
  const proxied = changed({ url: `https://127.0.0.1:${await freePort()}` });
  await machine.join(proxied, [], { env: { HTTPS_PROXY: process.env.HTTPS_PROXY } });
  expect([asked.length > 0, (await machine.json("status")).server.connected]).toEqual([true, true]);
  await machine.down();
});

test("a machine that writes under another's name, or a record that is not its own, is refused and that is logged", async () => {
  const other = await team.joined("third");
  await other.down();
  const connection = new Connection(linkOf(other));
  onTestFinished(() => connection.reset());
  const send = async (frame: object, event: object) => {
    const events = [
      {
        bytes: encodeEvent({
          id: `evt_${Math.random()}`,
          kind: "tool",
          phase: "completed",
          actionId: "own",
          ...event,
        } as any),
      },
    ];
    const body = encodeSubmission({ agent: "claude-code", channel: "hook", events, ...frame } as any);
    const { receipt } = await connection.ask<any>(
      "/frames?since=0",
      { safeParse: (data: unknown) => ({ data }) },
      { body },
    );
    return (decodeReceipt(Buffer.from(receipt, "base64")).results[0] as any).code;
  };
  const [{ actionId, sessionId }] = await laptop.json("actions");
  const lifting = { ...recordEvent("freeze", { change: "lifted" }), actionId: undefined };
  expect([
    await send({ machine: laptop.id }, {}),
    await send({ person: laptop.person }, {}),
    await send({}, { actionId }),
    await send({}, { sessionId }),
    await send({ agent: "_ledger", channel: "ledger" }, lifting),
    await send({}, {}),
  ]).toEqual(["not_yours", "not_yours", "not_yours", "not_yours", "lease_forbidden", undefined]);
  const refusals = await server.sql(
    `SELECT DISTINCT code FROM rejections JOIN events USING (log_index) WHERE events.machine_id = '${other.id}' ORDER BY 1`,
  );
  expect(refusals).toEqual([{ code: "lease_forbidden" }, { code: "not_yours" }]);
  expect(await server.json("verify", "--action", actionId)).toMatchObject({ verdict: "verified" });
});

test("a feed that is replayed, thinned or forged is refused, and the last checked freeze stays in force", {
  timeout: 180_000,
}, async () => {
  // What stands between has the server's TLS key, but not the log's.
  const link = linkOf(laptop);
  const upstream = new Connection(link);
  const [cert, key] = ["certificate.pem", "key.pem"].map((name) => readFileSync(join(server.home, "team", name)));

  let change = (answer: any) => answer;
  let last: unknown;
  const between = createServer({ cert, key }, async (request, response) => {
    const body = request.method === "POST" ? await buffer(request) : undefined;
    const text = await upstream
      .reach(request.url!, { body, timeoutMillis: 30_000 })
      .then(buffer)
      .catch(() => "{}");
    if (request.url!.endsWith("/feed")) last = change(JSON.parse(String(text)));
    response.end(request.url!.endsWith("/feed") ? JSON.stringify(last) : text);
  });
  await once(between.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    between.close().closeAllConnections();
    upstream.reset();
  });
  await laptop.down();
  writeFileSync(
    join(laptop.home, "link.json"),
    JSON.stringify({ ...link, url: `https://127.0.0.1:${(between.address() as any).port}` }),
  );
  await server.ok("freeze");
  await laptop.up();
  await laptop.ok("flush");

  const stale = last;
  const changes: Record<string, typeof change> = {
    "another request": () => stale,
    "left out": (answer) => ({ ...answer, records: [] }),
    sign: (answer) => ({ ...answer, statement: answer.statement.replace(/.{8}(?=.{8}\n$)/, "AAAAAAAA") }),
  };
  change = changes["another request"]!;
  await server.ok("unfreeze");
  for (const [cause, changing] of Object.entries(changes)) {
    change = changing;
    await expect
      .poll(async () => (await laptop.json("status")).server.problem, soon)
      .toMatchObject({ code: "feed_invalid", message: expect.stringContaining(cause) });
    expect((await laptop.ask("ls")).why).toContain("frozen");
  }
  await laptop.down();
  writeFileSync(join(laptop.home, "link.json"), JSON.stringify(link));
  await laptop.up();
  await expect.poll(async () => (await laptop.ask("ls")).told, soon).toBe("nothing");
});

test("service install writes a unit that runs this home, and says how to start it where no manager answers", async (context) => {
  context.skip(process.platform !== "linux", "the unit is systemd's");
  const env = { XDG_CONFIG_HOME: "", XDG_RUNTIME_DIR: "", DBUS_SESSION_BUS_ADDRESS: "" };
  const { path, started, problem } = JSON.parse((await laptop.run(["--json", "service", "install"], { env })).stdout);
  expect([path.startsWith(laptop.path("user/.config/systemd/user/")), started, problem]).toEqual([
    true,
    false,
    expect.stringContaining("systemctl"),
  ]);
  const command = /^ExecStart=(.+)$/m.exec(readFileSync(path, "utf8"))![1]!;
  await laptop.down();
  const running = run("/bin/sh", ["-c", command], { env: laptop.env });
  await expect.poll(async () => (await laptop.json("status")).server.connected, soon).toBe(true);
  await laptop.down();
  expect((await running).code).toBe(0);
  await laptop.run(["service", "remove"], { env });
  expect(existsSync(path)).toBe(false);
  await laptop.up();
});

test("a server that is put back to an older copy is caught by an edge, even once it has grown again", {
  timeout: 180_000,
}, async () => {
  await server.down();
  cpSync(server.home, server.path("older"), { recursive: true });
  await server.up();
  await laptop.ask("cat .env");
  await laptop.ok("flush");
  const { size } = await server.json("status");
  await server.down();
  rmSync(server.home, { recursive: true });
  cpSync(server.path("older"), server.home, { recursive: true });
  await server.up();
  await expect.poll(() => problemOf(laptop), soon).toBe("history_conflict");
  await expect
    .poll(() => team.fleetRow(laptop), soon)
    .toMatchObject({ state: "attention", reasons: ["history_conflict"] });
  await expect.poll(() => server.alertRules(), soon).toContain("witness-disagrees");

  while ((await server.json("status")).size <= size) await server.lease("filler", "events:write");
  await (await laptop.down()).up();
  expect((await laptop.ask("cat .env")).told).toBe("deny");
  expect(await laptop.run(["flush"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/history_conflict.*restored or rewritten/),
  });
  expect(await laptop.json("verify", "--action", "any")).toMatchObject({
    verdict: "fail_closed",
    reasons: ["rollback"],
  });
  const [kept] = readdirSync(join(laptop.home, "conflicts"));
  const known = join(laptop.home, "conflicts", kept!, "known.checkpoint");
  expect(await server.json("verify", "--all", "--since-checkpoint", known)).toMatchObject({ verdict: "fail_closed" });

  // Joining again accepts the new history, and delivers what waited.
  const { id } = laptop;
  await laptop.join(await team.invite("first"));
  expect([laptop.id, await laptop.json("flush")]).toEqual([id, { unsent: 0, problem: null }]);
  expect((await laptop.json("actions", "--limit", "1"))[0]).toMatchObject({ state: "denied", verdict: "verified" });
});
