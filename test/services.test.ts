import { once } from "node:events";
import {
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { obtainBroker } from "../cli/services/broker.js";
import { locateHome } from "../infra/home.js";
import { Publisher } from "../ingest/edge/delivery/publisher.js";
import { localTransport } from "../ingest/edge/delivery/socket.js";
import { Spool } from "../ingest/edge/delivery/spool.js";
import { openEvidence } from "../ledger/evidence.js";
import { leaseIdOf } from "../ledger/state/tokens.js";
import { connectAs, readStream } from "./support/broker.js";
import { HookedProject } from "./support/hooks.js";
import { aepEvent, run, TestLedger } from "./support/ledger.js";
import { root } from "./support/outside.js";

/** A process that has ended may stay a zombie here, where nothing reaps orphans. */
function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0) && !/\) Z /.test(existsSync("/proc") ? readFileSync(`/proc/${pid}/stat`, "utf8") : "");
  } catch {
    return false;
  }
}

test("up needs no set-up, refuses a second, and down leaves nothing running", async () => {
  const ledger = TestLedger.forTest();
  expect(await ledger.json("status")).toMatchObject({ running: false, size: 0, pids: [] });
  await ledger.up();
  const { pids, ...status } = await ledger.json("status");
  expect(status).toMatchObject({
    running: true,
    size: 1,
    urls: { bridge: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/) },
  });
  expect(pids.filter(isAlive)).toHaveLength(5);
  expect(statSync(ledger.home).mode & 0o777).toBe(0o700);
  expect(await ledger.run(["up"])).toMatchObject({ code: 1, stderr: expect.stringContaining("already_running") });
  expect(await ledger.json("doctor")).toMatchObject({ ok: true });
  await ledger.down();
  await expect.poll(() => pids.filter(isAlive)).toEqual([]);
  expect(readdirSync(join(ledger.home, "journal"))).toEqual([]);
});

test("status names paused services, and they all stop once their home is deleted", async () => {
  const ledger = await TestLedger.forTest().up();
  const token = await ledger.lease("example-agent", "hook:observe");
  const { pids } = await ledger.json("status");
  for (const pid of pids) process.kill(pid, "SIGSTOP");
  const paused = await ledger.json("status").finally(() => pids.map((pid: number) => process.kill(pid, "SIGCONT")));
  expect(paused).toMatchObject({ running: true, ready: false, unresponsive: expect.arrayContaining(["up", "ingest"]) });
  await expect.poll(async () => (await ledger.postAep(token, [aepEvent("before", "requested")])).status).toBe(200);

  // A service may add a file to a folder that is being emptied.
  await expect.poll(() => rmSync(ledger.home, { recursive: true, force: true })).toBeUndefined();
  const answer = await ledger.postAep(token, [aepEvent("after", "requested")]).catch(() => ({ status: 503 }));
  expect(answer.status).toBe(503);
  await expect.poll(() => pids.filter(isAlive), { timeout: 30_000 }).toEqual([]);
  expect(existsSync(join(ledger.home, "keys"))).toBe(false);
});

test("a hook that cannot start the ledger, since the package has moved, is named until the next start mends it", async () => {
  const ledger = TestLedger.forTest();
  const [copy, project] = [ledger.path("package"), new HookedProject(ledger, "claude-code", "moved")];
  for (const name of ["dist", "package.json"]) cpSync(join(root, name), join(copy, name), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(copy, "node_modules"));
  // This PATH has no other "ledger" for the hook to fall back on.
  const env = {
    ...ledger.env,
    HOME: ledger.folder,
    PATH: "/nowhere",
    LEDGER_NATS_SERVER: await obtainBroker(() => {}),
  };
  const install = [join(copy, "dist/cli/main.js"), "hooks", "install", "--provider", "claude-code"];
  expect(await run(process.execPath, install, { cwd: project.root, env })).toMatchObject({ code: 0 });
  await ledger.down();
  rmSync(copy, { recursive: true });

  expect(await project.health()).toMatchObject({ state: "fail_closed", reasons: ["start_broken"] });
  expect(await ledger.run(["doctor"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`no longer at ${copy}`),
  });
  await ledger.up();
  expect((await project.health()).reasons).toEqual([]);
});

test("a busy port, a missing broker, a bad setting and bad usage are each named", async () => {
  const ledger = TestLedger.forTest();
  const squatter = createServer();
  await once(squatter.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void squatter.close());
  const port = String((squatter.address() as any).port);
  const failsWith = (text: string, code = 1) => ({ code, stderr: expect.stringContaining(text) });

  expect(await ledger.run(["up", "--detach", "--bridge-port", port])).toMatchObject(
    failsWith(`the bridge port ${port}`),
  );
  expect(await ledger.run(["up"], { env: { LEDGER_NATS_SERVER: "/no/such/program" } })).toMatchObject(
    failsWith("LEDGER_NATS_SERVER names"),
  );
  expect(await ledger.configure("ports:\n  brige: 1\n").run(["up"])).toMatchObject(failsWith("config.yaml line 2"));
  expect(await ledger.run(["verify"])).toMatchObject(failsWith("give one of --action", 2));
  expect(await ledger.run(["lease", "issue", "--agent", "_ledger", "--scopes", "events:write"])).toMatchObject(
    failsWith("not an agent id", 2),
  );
});

test("a home from a newer version is refused, untouched", async () => {
  const ledger = TestLedger.forTest();
  mkdirSync(ledger.home);
  writeFileSync(join(ledger.home, "format"), "evidence-ledger home 2\n");
  for (const args of [
    ["up", "--detach"],
    ["verify", "--all"],
    ["sql", "SELECT 1"],
  ]) {
    expect(await ledger.run(args)).toMatchObject({ code: 1, stderr: expect.stringContaining("newer version") });
  }
  expect(readdirSync(ledger.home)).toEqual(["format"]);
});

test("spooled events are logged in order, as late, by their lease as it stood", async () => {
  const ledger = TestLedger.forTest();
  const started = await ledger.run(["lease", "issue", "--agent", "a", "--scopes", "events:write"]);
  expect(started.stderr).toContain("Starting it");
  const leaseId = leaseIdOf(started.stdout.trim());
  const home = locateHome(ledger.home);
  const spool = new Spool(home.spool);
  const spoolNote = (id: string, lease = leaseId) =>
    new Publisher({
      from: { agent: "claimed", channel: "api", leaseId: lease },
      transport: localTransport(home),
      spool,
    }).publish({ id, kind: "other", phase: "note" });
  await ledger.down();
  for (const id of ["first", "damaged", "second"]) expect(await spoolNote(id)).toEqual({ state: "spooled" });
  await spoolNote("unleased", "ls_0000000000000000");
  const damaged = join(home.spool, spool.names()[1]!);
  writeFileSync(damaged, readFileSync(damaged, "latin1").replace("damaged", "altered"), "latin1");
  expect((await ledger.run(["verify", "--all"])).stderr).toContain("4 events are still in the spool");

  await ledger.up();
  expect(spool.waitingEvents()).toBe(0);
  expect(await ledger.sql("SELECT event_id, agent FROM events WHERE late ORDER BY log_index")).toEqual([
    { event_id: "first", agent: "a" },
    { event_id: "second", agent: "a" },
  ]);
  expect(
    await ledger.sql("SELECT body ->> 'cause' AS cause FROM records WHERE type = 'spool_gap' ORDER BY log_index"),
  ).toEqual([{ cause: "unreadable" }, { cause: "lease_unknown" }]);
  expect(readdirSync(join(home.spool, "set-aside"))).toHaveLength(2);
});

test("after kill -9 of each process under load, every receipted event is there once and in order", {
  timeout: 240_000,
}, async () => {
  const ledger = await TestLedger.forTest().up();
  const token = await ledger.lease("loaded", "hook:observe");
  const receipted: { id: string; index: number }[][] = [[], []];
  let loading = true;
  const producers = receipted.map(async (mine, producer) => {
    while (loading) {
      const events = Array.from({ length: 20 }, (_, place) =>
        aepEvent(`p${producer}-${mine.length + place}`, "requested"),
      );
      const reply = await ledger.postAep(token, events).catch(() => undefined);
      if (reply?.status === 200)
        mine.push(...events.map(({ id }, place) => ({ id, index: reply.body.results[place].index })));
      await sleep(10);
    }
  });
  const progress = async () => {
    const before = receipted.map((mine) => mine.length);
    await expect
      .poll(() => receipted.every((mine, place) => mine.length > before[place]! + 100), { timeout: 60_000 })
      .toBe(true);
  };

  for (const name of ["ledger", "ingest", "projectors", "nats", "up"]) {
    await progress();
    const { processes, pids } = await ledger.json("status");
    process.kill(processes.find((one: any) => one.name === name).pid, "SIGKILL");
    if (name !== "up") continue;
    await expect.poll(() => pids.filter(isAlive), { timeout: 20_000 }).toEqual([]);
    // The broker's store is only derived, too.
    rmSync(join(ledger.home, "nats"), { recursive: true });
    await ledger.up();
  }
  await progress();
  loading = false;
  await Promise.all(producers);

  const subscriber = await connectAs(ledger, "subscriber");
  onTestFinished(() => subscriber.close());
  const { log } = openEvidence(locateHome(ledger.home));
  const logged = [...log.entries()].map(({ event, index }) => ({ id: event.id, index }));
  for (const [producer, mine] of receipted.entries()) {
    expect(logged.filter(({ id }) => id.startsWith(`p${producer}-`)).slice(0, mine.length)).toEqual(mine);
  }
  expect(new Set(logged.map(({ id }) => id)).size).toBe(log.size);
  expect(await ledger.sql("SELECT event_id AS id, log_index AS index FROM events ORDER BY log_index")).toEqual(logged);
  const messages = await readStream(subscriber, log.size);
  expect(messages.filter(({ index, data }, place) => index !== place || !data.equals(log.leaf(index)))).toEqual([]);
  expect((await ledger.json("verify", "--all")).verdict).toBe("verified");
});
