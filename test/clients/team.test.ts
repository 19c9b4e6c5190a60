// A server and three machines, each in a network namespace of its own, with the real Claude Code on each machine.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { defaultPolicy } from "../../ingest/edge/gate/default-policy.js";
import { cliPath, type RunOptions, run, TestLedger } from "../support/ledger.js";
import { TestMachine } from "../support/team.js";
import { runClient, type Script } from "./driver.js";

const ip = (words: string, under: string[] = []) =>
  execFileSync("sh", ["-c", `PATH=$PATH:/usr/sbin:/sbin; ${under.join(" ")} ip ${words}`]);

/** A namespace that has only loopback, and lasts as long as its holder. */
class Namespace {
  readonly holder = spawn("unshare", ["-n", "sh", "-c", "echo; exec cat"]);
  readonly enter = ["nsenter", "-t", String(this.holder.pid), "-n"];

  async start(): Promise<void> {
    await once(this.holder.stdout, "data");
    this.ip("link set lo up");
  }

  ip(words: string): void {
    ip(words, this.enter);
  }

  /** Makes every command of a home run here. */
  house<Home extends TestLedger>(home: Home): Home {
    home.run = (args: string[], options: RunOptions = {}) =>
      run("nsenter", [...this.enter.slice(1), process.execPath, cliPath, ...args], {
        cwd: home.folder,
        ...options,
        env: { ...home.env, ...options.env },
      });
    return home;
  }
}

const hub = new Namespace();
const server = hub.house(new TestLedger());
const laptops = ["first", "second", "third"].map((name, place) => {
  const namespace = new Namespace();
  return {
    name,
    namespace,
    machine: namespace.house(new TestMachine()),
    cable: `cable${place}`,
    address: `192.0.2.${place + 2}`,
  };
});

beforeAll(async () => {
  await Promise.all([hub, ...laptops.map(({ namespace }) => namespace)].map((namespace) => namespace.start()));
  for (const words of ["link add switch type bridge", "addr add 192.0.2.1/24 dev switch", "link set switch up"])
    hub.ip(words);
  for (const { namespace, cable, address } of laptops) {
    hub.ip(`link add ${cable} type veth peer name eth0 netns ${namespace.holder.pid}`);
    hub.ip(`link set ${cable} master switch up`);
    for (const words of [`addr add ${address}/24 dev eth0`, "link set eth0 up"]) namespace.ip(words);
  }
  await server.ok("team", "init", "--url", "https://192.0.2.1:3213");
  const rule = "\nrules:\n  - { name: no-touching, commands: touch blocked*, outcome: deny }\n";
  writeFileSync(join(server.home, "policy.yaml"), defaultPolicy.replace("\nrules:\n", rule));
  await server.ok("policy", "seal");
});
afterAll(async () => {
  await Promise.all([server, ...laptops.map(({ machine }) => machine)].map((home) => home.dispose()));
  for (const { holder } of [hub, ...laptops.map(({ namespace }) => namespace)]) holder.stdin.end();
});

/** One session that makes an allowed file and tries a blocked one. Its model is on the machine's own loopback. */
async function session({ namespace, machine }: (typeof laptops)[number], when: string) {
  const script: Script = { turns: [[{ shell: `touch allowed-${when}` }], [{ shell: `touch blocked-${when}` }]] };
  const serve = `const { startMock } = await import(${JSON.stringify(join(import.meta.dirname, "mock-model.mjs"))});
    console.log((await startMock(${JSON.stringify(script)}, { log() {} })).url);
    process.stdin.resume().on("end", () => process.exit());`;
  const model = spawn("nsenter", [...namespace.enter.slice(1), process.execPath, "--input-type=module", "-e", serve]);
  const url = String((await once(model.stdout, "data"))[0]).trim();
  const { root } = machine.project;
  const { code, stdout, stderr } = await runClient(
    "claude-code",
    { project: root, home: machine.path("user"), url },
    { under: namespace.enter },
  );
  model.stdin.end();
  expect(code, stderr).toBe(0);
  expect(stdout).toContain("rule:no-touching");
  expect(["allowed", "blocked"].map((name) => existsSync(join(root, `${name}-${when}`)))).toEqual([true, false]);
}

test("a central rule blocks on three machines, online and unplugged, and every action verifies under its person", {
  timeout: 400_000,
}, async () => {
  for (const { name, machine } of laptops) {
    await machine.join(await server.ok("invite", "--person", `${name}@example.com`), ["--name", name]);
    await machine.project.install(["--mode", "control", "--content", "details"]);
  }
  await Promise.all(laptops.map((laptop) => session(laptop, "online")));
  await Promise.all(laptops.map(({ machine }) => machine.ok("flush")));

  for (const { cable } of laptops) hub.ip(`link set ${cable} down`);
  await Promise.all(laptops.map((laptop) => session(laptop, "offline")));
  const commands = (person: string) =>
    server.sql(`SELECT command, actions.state, verdict FROM actions JOIN details USING (agent, action_id) JOIN machines USING (machine_id)
      WHERE person = '${person}@example.com' AND kind = 'tool' ORDER BY first_log_index`);
  expect(await commands("first")).toHaveLength(2);

  for (const { cable } of laptops) hub.ip(`link set ${cable} up`);
  const expected = ["online", "offline"].flatMap((when) => [
    { command: `touch allowed-${when}`, state: "completed", verdict: "verified" },
    { command: `touch blocked-${when}`, state: "denied", verdict: "verified" },
  ]);
  for (const { name, machine } of laptops) {
    await expect.poll(() => commands(name), { timeout: 60_000, interval: 1000 }).toEqual(expected);
    await machine.ok("flush");
    const sessions = await server.sql(`SELECT DISTINCT session_id FROM actions WHERE person_id = '${machine.person}'`);
    expect(sessions).toHaveLength(2);
    for (const { session_id } of sessions)
      expect(await machine.json("verify", "--session", session_id)).toMatchObject({ verdict: "verified" });
  }
  expect(await server.sql("SELECT DISTINCT verdict FROM actions")).toEqual([{ verdict: "verified" }]);
  expect((await server.json("fleet")).machines).toMatchObject(
    laptops.map(({ name }) => ({ name, state: "ok", unsent: 0 })),
  );
});
