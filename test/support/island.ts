// A machine for sandbox tests: a network of its own with nothing but the names and addresses below, and an ordinary
// user with a home. Nothing that runs in it can reach the machine's own network.
import { type ChildProcess, spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { afterAll, beforeEach } from "vitest";
import { run } from "./ledger.js";
import { findProgram, needProgram, root } from "./outside.js";

const names = `127.0.0.1 localhost rebound.test
203.0.113.7 public.test cdn.test other.test
10.9.0.7 intranet.test
169.254.77.7 link-local.test
`;

const preparation = `set -e; PATH=$PATH:/usr/sbin:/sbin
ip link set lo up
for block in 203.0.113.0/24 10.9.0.0/24 169.254.77.0/24; do ip route add local $block dev lo; done
mount --bind "$1/hosts" /etc/hosts
mount --bind "$2" "$1/package"
mount --bind "$3" "$1/bin/node"
echo ready; read line`;

const programs = ["bwrap", "unshare", "nsenter", "setpriv", "ip", "git", "curl"];
const nobody = 65_534;

export class Island {
  folder = "";
  /** The user's home, and a project in it, which is every script's working folder. */
  user = "";
  project = "";
  /** This package, where the user can read it wherever the tests are. */
  package = "";
  readonly env: Record<string, string> = {};
  readonly #running: ChildProcess[] = [];
  #holder: ChildProcess | undefined;
  #isRoot = false;
  #ready: Promise<unknown> | undefined;

  /** One for a whole test file. `setUp` runs before its first test. */
  constructor(setUp: (island: Island) => Promise<unknown>) {
    beforeEach(async (context) => {
      for (const name of programs) needProgram(context, name);
      this.#ready ??= this.#open().then(() => setUp(this));
      await this.#ready;
    });
    afterAll(async () => {
      if (!this.#holder) return;
      await this.sh("ledger down");
      for (const child of this.#running)
        if (child.exitCode === null && !child.signalCode) process.kill(-child.pid!, "SIGKILL");
      this.#holder.kill("SIGKILL");
      spawnSync("chmod", ["-R", "u+rwX", this.user]);
      rmSync(this.folder, { recursive: true, force: true });
    });
  }

  /** Runs a bash script as the user. Its arguments are $1 and so on. */
  sh(script: string, ...args: string[]) {
    return run("nsenter", this.#words(script, args));
  }

  /** The trimmed output of a script that must succeed. */
  async ok(script: string, ...args: string[]): Promise<string> {
    const { code, stdout, stderr } = await this.sh(`set -e; ${script}`, ...args);
    if (code !== 0) throw new Error(`${script} exited ${code}: ${stderr}${stdout}`);
    return stdout.trim();
  }

  /** Starts a script in a process group of its own, and resolves once it has printed something. */
  async start(script: string, ...args: string[]) {
    const child = spawn("nsenter", this.#words(script, args), { detached: true });
    const output = { stdout: "", stderr: "" };
    this.#running.push(child);
    child.stdout.on("data", (text) => (output.stdout += text));
    child.stderr.on("data", (text) => (output.stderr += text));
    const ended = once(child, "close").then(([code, signal]) => ({ code, signal, ...output }));
    await Promise.race([once(child.stdout, "data"), ended]);
    return { child, output, ended };
  }

  /** Runs a bash script in a sandbox. `summary` is what the wrapper says of the run. */
  async sandboxed(script: string, before = "") {
    const result = await this.sh(`${before}\nledger --json wrap any --sandbox -- bash -c "exec 2>&1; $1"`, script);
    const last = result.stderr.trim().split("\n").at(-1) ?? "";
    if (!last.startsWith("{")) throw new Error(`the run did not start: ${result.stderr}${result.stdout}`);
    return { ...result, lines: result.stdout.split("\n").filter(Boolean), summary: JSON.parse(last) };
  }

  async sql(query: string): Promise<any[]> {
    return JSON.parse(await this.ok('ledger sql "$1" --format json', query));
  }

  /** Writes a file of the user's, by its path from the project. */
  write(path: string, text: string): Promise<string> {
    return this.ok('mkdir -p "$(dirname "$1")"; printf %s "$2" > "$1"', path, text);
  }

  read(path: string): string {
    return readFileSync(join(this.project, path), "utf8");
  }

  async #open(): Promise<void> {
    const folder = mkdtempSync(join(tmpdir(), "ledger-island-"));
    Object.assign(this, {
      folder,
      user: `${folder}/user`,
      project: `${folder}/user/app`,
      package: `${folder}/package`,
    });
    this.#isRoot = process.getuid?.() === 0 && readFileSync("/proc/self/uid_map", "utf8").includes("4294967295");
    for (const path of [this.project, this.package, `${folder}/bin`]) mkdirSync(path, { recursive: true });
    writeFileSync(`${folder}/hosts`, names);
    writeFileSync(`${folder}/bin/node`, "");
    writeFileSync(`${folder}/bin/ledger`, `#!/bin/sh\nexec node ${this.package}/dist/cli/main.js "$@"\n`, {
      mode: 0o755,
    });
    chmodSync(folder, 0o755);
    if (this.#isRoot) for (const path of [this.user, this.project]) chownSync(path, nobody, nobody);
    const nats = process.env.LEDGER_NATS_SERVER ?? findProgram("nats-server") ?? "/usr/sbin/nats-server";
    const path = [`${folder}/bin`, "/usr/bin", "/bin", "/usr/sbin", dirname(nats).replace(root, this.package)];
    Object.assign(this.env, {
      HOME: this.user,
      PATH: path.join(":"),
      LANG: "C.UTF-8",
      TERM: "xterm",
      SHELL: "/bin/bash",
    });
    const words = [this.#isRoot ? "-nm" : "-rnm", "sh", "-c", preparation, "island", folder, root, process.execPath];
    const holder = spawn("unshare", words, { stdio: ["pipe", "pipe", "inherit"] });
    const [said] = await Promise.race([once(holder.stdout, "data"), once(holder, "exit")]);
    if (String(said).trim() !== "ready") throw new Error("this machine does not let the tests make namespaces");
    this.#holder = holder;
    await this.ok(
      "git config --global user.name Tester; git config --global user.email tester@example.com; git init -q",
    );
  }

  #words(script: string, args: string[]): string[] {
    const asUser = this.#isRoot
      ? ["setpriv", `--reuid=${nobody}`, `--regid=${nobody}`, "--clear-groups"]
      : ["--user", "--preserve-credentials", "unshare", "--map-user=1000", "--map-group=1000"];
    const variables = Object.entries(this.env).map((pair) => pair.join("="));
    const shell = ["bash", "--norc", "-c", `cd ~/app; ${script}`, "island", ...args];
    return ["-t", String(this.#holder?.pid), "-n", "-m", ...asUser, "env", "-i", ...variables, ...shell];
  }
}
