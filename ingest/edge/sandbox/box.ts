// One bubblewrap process, and the wrapper's end of the channel to inside.cts. Once the agent runs it could take over
// the other end, so a report can give a port or an exit status, and nothing more.
import { type ChildProcess, type StdioOptions, spawn } from "node:child_process";
import { closeSync, openSync, readdirSync } from "node:fs";
import { Server } from "node:net";
import * as z from "zod/mini";
import { readIfPresent } from "../../../infra/files.js";
import type { Invocation } from "./bubblewrap.js";
import type { Order, Report } from "./inside.cjs";
import { addressOfHost } from "./network/addresses.js";
import type { Destination } from "./network/request.js";
import { outerPidOf } from "./outer-pid.js";
import { startFailure } from "./refusals.js";

export type Stdio = readonly [stdin: number | "ignore", stdout: number, stderr: number];

export interface Status {
  readonly code?: number | undefined;
  readonly signal?: string | undefined;
}

export interface Agent {
  /** Its process id outside the sandbox, while it runs. It leads its own process group. */
  pid(): number | undefined;
  /** Resolves once no process is left in the sandbox. */
  readonly exited: Promise<Status>;
}

/** The first free file descriptor. Before it come the standard three, the channel, and the agent's stderr. */
export const firstDescriptor = 5;

const reportShape: z.ZodMiniType<Report> = z.discriminatedUnion("type", [
  z.object({ type: z.literal("ready") }),
  z.object({ type: z.literal("listening"), key: z.string() }),
  z.object({ type: z.literal("started"), pid: z.int() }),
  z.object({ type: z.literal("failed"), message: z.string() }),
  z.object({
    type: z.literal("exited"),
    code: z.optional(z.int().check(z.gte(0), z.lte(255))),
    signal: z.optional(z.string().check(z.regex(/^SIG[A-Z\d]{2,8}$/))),
  }),
]);

export class Box {
  /** Rejects with the remedy if the sandbox could not be made. */
  readonly ready: Promise<unknown>;
  readonly #process: ChildProcess;
  readonly #closed: Promise<unknown>;
  readonly #waiting = new Map<string, (report: Report, handle: unknown) => void>();
  #status: Status = { signal: "SIGKILL" };
  #said = "";

  /** `inside` is the command that runs inside.cts. */
  constructor(
    program: string,
    { args, descriptors }: Invocation,
    inside: readonly string[],
    [stdin, stdout, stderr]: Stdio,
  ) {
    // The shell is process 1. It reaps orphans, and the kernel ends every other process before it is gone.
    const command = [...args, "--", "/bin/sh", "-c", '"$@"; exit', "ledger-sandbox", ...inside];
    const nothing = openSync("/dev/null", "r");
    const stdio: StdioOptions = [stdin, stdout, "pipe", "ipc", stderr, ...descriptors];
    for (const descriptor of inheritable()) {
      while (stdio.length <= descriptor) stdio.push(stdio.length === descriptor ? nothing : "ignore");
    }
    // In a session of its own it has no terminal to type into, and gets none of our job's signals.
    this.#process = spawn(program, command, { env: {}, detached: true, stdio });
    for (const descriptor of [...descriptors, nothing]) closeSync(descriptor);
    this.#process.stderr?.on("data", (bytes) => (this.#said = `${this.#said}${bytes}`.slice(-4096)));
    this.#process.on("error", ({ message }) => (this.#said += message));
    this.#closed = new Promise((resolve) => this.#process.once("close", resolve));
    this.#process.on("message", (message, handle) => this.#onMessage(message, handle));
    this.ready = this.#awaited("ready").then((answer) => answer ?? Promise.reject(startFailure(this.#said)));
  }

  /** Opens a port of the sandbox's loopback, whose connections this process then accepts. Nothing if it is in use. */
  async listen({ host, port }: Destination): Promise<Server | undefined> {
    const key = `${host}:${port}`;
    const answer = await this.#awaited(key, { type: "listen", key, address: addressOfHost(host) ?? host, port });
    return answer?.handle instanceof Server ? answer.handle : undefined;
  }

  async run(command: readonly string[], env: NodeJS.ProcessEnv): Promise<Agent> {
    const report = (await this.#awaited("run", { type: "run", command, env }))?.report;
    if (report?.type !== "started") throw new Error(report?.type === "failed" ? report.message : "the sandbox ended");
    let pid: number | undefined;
    const isRunning = (): boolean => this.#process.exitCode === null && this.#process.signalCode === null;
    return {
      pid: () => {
        pid ??= outerPidOf(report.pid, this.#process.pid);
        return isRunning() ? pid : undefined;
      },
      exited: this.#closed.then(() => this.#status),
    };
  }

  async close(): Promise<void> {
    this.#process.kill("SIGKILL");
    await this.#closed;
  }

  /** Nothing if the sandbox ends first. */
  #awaited(key: string, order?: Order): Promise<{ report: Report; handle: unknown } | undefined> {
    return new Promise((resolve) => {
      this.#waiting.set(key, (report, handle) => resolve({ report, handle }));
      void this.#closed.then(() => resolve(undefined));
      if (order) this.#process.send(order, () => {});
    });
  }

  #onMessage(message: unknown, handle: unknown): void {
    const report = reportShape.safeParse(message).data;
    if (!report) return;
    if (report.type === "exited") this.#status = report;
    const key = report.type === "listening" ? report.key : report.type === "ready" ? "ready" : "run";
    this.#waiting.get(key)?.(report, handle);
    this.#waiting.delete(key);
  }
}

/** The open files that a child would inherit, such as a folder or a socket that the person's shell holds. In order. */
function inheritable(): number[] {
  const closeOnExec = 0o2000000;
  return readdirSync("/proc/self/fdinfo")
    .filter((name) => {
      const flags = /^flags:\s*(\d+)/m.exec(readIfPresent(`/proc/self/fdinfo/${name}`)?.toString() ?? "")?.[1];
      return flags !== undefined && !(Number.parseInt(flags, 8) & closeOnExec);
    })
    .map(Number)
    .sort((left, right) => left - right);
}
