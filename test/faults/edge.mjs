import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { locateHome } from "../../dist/infra/home.js";
import { askSocket } from "../../dist/infra/socket.js";
import { kill, until } from "./processes.mjs";

/** A joined machine on a small disk of its own, and a client that keeps calling its installed hook. */
export class Edge {
  /** What the client was told of each call: `{ callId, isSecret, ruling, isFault, onFullDisk }`. */
  heard = [];
  #cli;
  #folder;
  #env;
  #state = "paused";
  #isIdle = true;
  #fillings = 0;
  #isFull = false;

  constructor(cli, folder) {
    this.#cli = cli;
    this.#folder = folder;
    this.home = locateHome(join(folder, "disk/home"));
    const ports = { LEDGER_BRIDGE_PORT: "0", LEDGER_GATEWAY_PORT: "0" };
    this.#env = { PATH: process.env.PATH, HOME: join(folder, "user"), LEDGER_HOME: this.home.root, ...ports };
  }

  async start(invitation) {
    mkdirSync(join(this.#folder, "disk"), { recursive: true });
    execFileSync("mount", ["-t", "tmpfs", "-o", "size=16m", "tmpfs", join(this.#folder, "disk")]);
    this.id = JSON.parse(await this.run(["join", "--json"], invitation)).machine;
    await this.run(["hooks", "install", "--provider", "claude-code", "--mode", "control", "--content", "details"]);
    const { hooks } = JSON.parse(readFileSync(join(this.#folder, ".claude/settings.local.json"), "utf8"));
    void this.#call(hooks.PreToolUse[0].hooks[0].command);
  }

  async run(args, input) {
    const { error, stdout } = await this.#execute(process.execPath, [this.#cli, ...args], input);
    if (error) throw error;
    return stdout;
  }

  /** Runs until the client has heard so many more answers that `counts` accepts: by default, the gate's own. */
  async progress(more = 2, counts = ({ isFault }) => !isFault) {
    this.#state = "running";
    const from = this.heard.length;
    await until("the hook's answers", () => this.heard.slice(from).filter(counts).length >= more);
  }

  /** Resolves once the client has stopped, and all that the machine holds has its receipt. */
  async settle() {
    this.#state = "paused";
    await until("the client to stop", () => this.#isIdle);
    await this.run(["flush", "--wait", "100s"]);
  }

  async pids() {
    return (await askSocket(this.home.supervisorSocket, "/status", undefined, 5000).catch(() => undefined))?.pids ?? [];
  }

  async kill() {
    await kill(...(await this.pids()));
  }

  async withFullDisk(work) {
    const filler = join(this.#folder, "disk/filler");
    [this.#isFull, this.#fillings] = [true, this.#fillings + 1];
    // The edge frees a few blocks as it delivers, so they are taken again and again.
    const fill = () => {
      try {
        writeFileSync(filler, Buffer.alloc(16 << 20), { flag: "a" });
      } catch (error) {
        if (error.code !== "ENOSPC") throw error;
      }
    };
    fill();
    const timer = setInterval(fill, 50);
    try {
      return await work();
    } finally {
      clearInterval(timer);
      rmSync(filler);
      this.#isFull = false;
    }
  }

  /** A failed round's home is copied off its disk, which ends with the campaign. */
  async dispose() {
    this.#state = "stopped";
    await until("the client to stop", () => this.#isIdle);
    await this.kill();
    const script = "mountpoint -q disk || exit 0; cp -a disk/home home; umount -l disk";
    await this.#execute("sh", ["-c", script]);
  }

  /** The commands are only asked about, and never run. */
  async #call(command) {
    for (let number = 0; this.#state !== "stopped"; await sleep(40)) {
      if (this.#state === "paused") continue;
      this.#isIdle = false;
      const [callId, isSecret] = [`${this.id}-${number}`, number++ % 3 === 0];
      const [wasFull, fillings] = [this.#isFull, this.#fillings];
      const call = { tool_name: "Bash", tool_use_id: callId, tool_input: { command: isSecret ? "cat .env" : "ls" } };
      const payload = { hook_event_name: "PreToolUse", session_id: "campaign", cwd: this.#folder, ...call };
      const { error, stdout } = await this.#execute("/bin/sh", ["-c", command], JSON.stringify(payload));
      const ruling = error || stdout.includes('"deny"') ? "deny" : "allow";
      const isFault = ruling === "deny" && !stdout.includes("(secret_path)");
      this.heard.push({ callId, isSecret, ruling, isFault, onFullDisk: wasFull || this.#fillings > fillings });
      this.#isIdle = true;
    }
  }

  #execute(program, args, input) {
    return new Promise((resolve) => {
      const options = { env: this.#env, cwd: this.#folder, timeout: 120_000 };
      const child = execFile(program, args, options, (error, stdout) => resolve({ error, stdout }));
      child.stdin.on("error", () => {}).end(input);
    });
  }
}
