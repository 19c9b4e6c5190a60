// A team on loopback: a server, and machines that reach it through a relay that a test can silence.
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { defaultPolicy } from "../../ingest/edge/gate/default-policy.js";
import { Relay } from "../faults/relay.mjs";
import { GatewayLedger } from "./gateway.js";
import { bashCall, HookedProject } from "./hooks.js";
import { type RunOptions, TestLedger } from "./ledger.js";

export async function freePort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address() as any;
  await once(server.close(), "close");
  return port;
}

/** The variables of the machine that runs the tests would label a join as a CI job's, or send it to a proxy. */
const unset = ["GITHUB_REPOSITORY", "CI_PROJECT_PATH", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

export class TestMachine extends GatewayLedger {
  id = "";
  person = "";
  #calls = 0;
  readonly project = new HookedProject(this, "claude-code", "claude-code");

  constructor() {
    super();
    Object.assign(this.env, Object.fromEntries(unset.map((name) => [name, ""])), { HOME: this.path("user") });
  }

  async join(invitation: string, flags: string[] = [], options: RunOptions = {}): Promise<any> {
    const { code, stdout, stderr } = await this.run(["join", "--json", ...flags], { input: invitation, ...options });
    if (code !== 0) throw new Error(`join exited ${code}: ${stderr}${stdout}`);
    const joined = JSON.parse(stdout);
    [this.id, this.person] = [joined.machine, joined.personId];
    return joined;
  }

  /** What Claude Code would be told of a command, which is never run. An allowed call is then reported as done. */
  async ask(command: string, project = this.project) {
    const call = bashCall(`toolu_${this.#calls++}`, command);
    const { code, stdout, stderr } = await project.send("PreToolUse", call);
    if (code !== 0) return { told: "deny", why: stderr };
    const { permissionDecision: told = "nothing", permissionDecisionReason: why = "" } = stdout
      ? JSON.parse(stdout).hookSpecificOutput
      : {};
    if (told === "nothing" || told === "allow")
      await project.send("PostToolUse", { ...call, tool_response: { stdout: "" } });
    return { told, why };
  }
}

export class TestTeam {
  readonly server = new TestLedger();
  readonly machines: TestMachine[] = [];
  relay!: Relay;
  port = 0;

  async start(settings = ""): Promise<this> {
    this.port = await freePort();
    this.relay = await Relay.to(this.port);
    await this.server.configure(settings).up();
    await this.server.ok("team", "init", "--url", this.url, "--port", String(this.port));
    return this;
  }

  get url(): string {
    return `https://127.0.0.1:${this.relay.port}`;
  }

  invite(name: string, ...flags: string[]): Promise<string> {
    return this.server.ok("invite", "--person", `${name}@example.com`, ...flags);
  }

  /** A home that has not joined yet. */
  machine(): TestMachine {
    this.machines.push(new TestMachine());
    return this.machines.at(-1)!;
  }

  /** A machine of name@example.com, called name-laptop. With flags, it has a hook. */
  async joined(name: string, hookFlags?: string[]): Promise<TestMachine> {
    const machine = this.machine();
    await machine.join(await this.invite(name), ["--name", `${name}-laptop`]);
    if (hookFlags) await machine.project.install(hookFlags);
    return machine;
  }

  async seal(extra = "", policy = defaultPolicy): Promise<string> {
    writeFileSync(join(this.server.home, "policy.yaml"), policy + extra);
    return (await this.server.json("policy", "seal")).digest;
  }

  async fleetRow({ id }: TestMachine): Promise<any> {
    return (await this.server.json("fleet", "--all")).machines.find((row: any) => row.id === id);
  }

  async dispose(): Promise<void> {
    this.relay?.heal();
    await Promise.all(this.machines.map((machine) => machine.dispose()));
    await this.server.dispose();
    this.relay?.close();
  }
}
