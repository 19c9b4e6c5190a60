// A ledger and a loopback model, for tests that wrap programs.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { afterAll, beforeAll, onTestFinished } from "vitest";
import { locateHome } from "../../infra/home.js";
import { openEvidence } from "../../ledger/evidence.js";
import { openVaultReader } from "../../ledger/vault/reader.js";
import { cliPath, type RunOptions, run, TestLedger } from "./ledger.js";
import { type Script, startVendors, type Vendors } from "./vendors.js";

export const vendorKey = "made-up-Zq81LmX0pTr5Vw3NcY7bKd";

/** A process that has ended, though nobody has reaped it, is not running. */
export function isRunning(pid: number): boolean {
  return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout);
}

export class Wrapping {
  readonly ledger = new TestLedger();
  vendors!: Vendors;
  /** No key or address of the person who runs the tests gets through. */
  readonly env = {
    ...Object.fromEntries(Object.keys(process.env).map((name) => [name, undefined])),
    PATH: process.env.PATH,
    HOME: this.ledger.folder,
    LEDGER_NATS_SERVER: process.env.LEDGER_NATS_SERVER,
    ...this.ledger.env,
  };

  /** One for a whole test file. Its services are started with no vendor key. */
  constructor(script?: Script) {
    beforeAll(async () => {
      this.vendors = await startVendors(script);
      this.ledger.urls = JSON.parse((await this.run(["up", "--detach", "--json"])).stdout).urls;
    });
    afterAll(() => Promise.all([this.ledger.dispose(), this.vendors.close()]));
  }

  run(args: string[], options: RunOptions = {}) {
    return this.ledger.run(args, { ...options, env: { ...this.env, ...options.env } });
  }

  /** The words up to the child's command. */
  words(agent: string, ...flags: string[]): string[] {
    return ["wrap", "any", "--agent", agent, "--upstream", this.vendors.url, ...flags, "--"];
  }

  wrap(agent: string, command: string[], options?: RunOptions) {
    return this.run([...this.words(agent), ...command], options);
  }

  /** Runs a shell script in which `wrap COMMAND` wraps. */
  shell(agent: string, script: string) {
    const wrap = [process.execPath, cliPath, ...this.words(agent)].map((word) => `'${word}'`).join(" ");
    return run("bash", ["-c", `wrap() { ${wrap} "$@"; }; ${script}`], { cwd: this.ledger.folder, env: this.env });
  }

  /** Starts a Node script in a process group of its own, and resolves once it has printed something. */
  async start(agent: string, script: string, flags: string[] = []) {
    const args = [cliPath, ...this.words(agent, ...flags), process.execPath, "-e", script];
    const wrapper = spawn(process.execPath, args, { cwd: this.ledger.folder, env: this.env, detached: true });
    const output = { stdout: "", stderr: "" };
    wrapper.stdout.on("data", (text) => (output.stdout += text));
    wrapper.stderr.on("data", (text) => (output.stderr += text));
    const ended = once(wrapper, "close").then(([code, signal]) => ({ code, signal, ...output }));
    onTestFinished(() => void (wrapper.exitCode ?? wrapper.signalCode ?? process.kill(-(wrapper.pid ?? 0), "SIGKILL")));
    await Promise.race([once(wrapper.stdout, "data"), ended]);
    return { wrapper, pid: wrapper.pid as number, output, ended };
  }

  /** The newest run of an agent, from the log and the vault. */
  async recorded(agent: string) {
    const home = locateHome(this.ledger.home);
    const evidence = openEvidence(home);
    const vault = await openVaultReader(home, evidence);
    const own = [...evidence.log.entries(0, evidence.log.size)].filter(
      (entry) => entry.agent === agent && entry.channel === "wrapper",
    );
    const entries = own.filter(({ event }) => event.actionId === own.at(-1)?.event.actionId);
    const content = (role: string): Buffer =>
      Buffer.concat(
        entries.flatMap((entry) =>
          (entry.event.content ?? []).flatMap((part) =>
            part.role === role ? (vault.read(entry, part) as any).bytes : [],
          ),
        ),
      );
    return { events: entries.map(({ event }) => event), exit: entries.at(-1)?.event, content };
  }
}

/** JavaScript that makes one model call as OpenAI's clients would, and gives its status. */
export const chatCall = `fetch(process.env.OPENAI_BASE_URL + "/chat/completions", {
  method: "POST",
  headers: { authorization: "Bearer " + process.env.OPENAI_API_KEY },
  body: JSON.stringify({ model: "gpt-4o", messages: [] }),
}).then((reply) => reply.status)`;
