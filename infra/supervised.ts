import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../proto/errors.js";
import { report } from "./report.js";

/** A started process, and a promise that rejects if it cannot become ready. */
export interface Launch {
  readonly child: ChildProcess;
  readonly ready: Promise<void>;
}

/** Keeps one child process running until it is told to stop. */
export class Supervised {
  readonly name: string;
  readonly #launch: () => Launch;
  #child: ChildProcess | undefined;
  #wanted = new AbortController();
  /** Why the process is not running, while it keeps failing to start. */
  problem: string | undefined;

  constructor(name: string, launch: () => Launch) {
    this.name = name;
    this.#launch = launch;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** Starts the process. A failure of this first start is thrown; later ones are retried. */
  async start(): Promise<void> {
    this.#wanted = new AbortController();
    await this.#run();
    void this.#keepAlive(this.#wanted.signal);
  }

  signal(signal: NodeJS.Signals): void {
    this.#child?.kill(signal);
  }

  async stop(signal: NodeJS.Signals = "SIGTERM"): Promise<void> {
    this.#wanted.abort();
    const child = this.#child;
    if (!child) return;
    const impatience = setTimeout(() => child.kill("SIGKILL"), 15_000);
    child.kill(signal);
    await once(child, "exit");
    clearTimeout(impatience);
  }

  async #run(): Promise<void> {
    const { child, ready } = this.#launch();
    if (child.pid !== undefined) this.#child = child;
    child.once("exit", () => {
      if (this.#child === child) this.#child = undefined;
    });
    try {
      await ready;
    } catch (error) {
      child.kill("SIGKILL");
      throw error;
    }
    this.problem = undefined;
  }

  async #keepAlive(unwanted: AbortSignal): Promise<void> {
    for (let failures = 0; !unwanted.aborted; ) {
      const [code, signal] = this.#child ? await once(this.#child, "exit") : [];
      await sleep(Math.min(50 * 2 ** failures, 3000));
      if (unwanted.aborted) return;
      report("warn", "restarting a process that ended", { process: this.name, ended: String(signal ?? code) });
      try {
        await this.#run();
        failures = 0;
      } catch (error) {
        failures += 1;
        this.problem = messageOf(error);
      }
    }
  }
}
