import { execFileSync, spawn } from "node:child_process";
import { closeSync, constants, mkdtempSync, openSync, readSync, rmSync } from "node:fs";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ReadStream } from "node:tty";
import { hasCode } from "../../../proto/errors.js";
import { type Launch, type StreamName, toolEnv } from "./child.js";
import { openTerminal, ptyBinding, sizeOf, stty } from "./pty.js";

/** The most that a pipe or a terminal can hold unread. */
const bufferedBytes = 1024 * 1024;

/** One of the child's outputs. What is written to `descriptor` goes on to our own stream of that name. */
export class ChildOutput {
  readonly descriptor: number;
  readonly #readEnd: number;
  readonly #reader: Socket;
  readonly #name: StreamName;
  readonly #launch: Launch;

  /** We keep the write end open ourselves, so that the child's last output is still readable after it exits. */
  constructor(name: StreamName, launch: Launch, ends: { read: number; write: number; isTerminal: boolean }) {
    this.descriptor = ends.write;
    this.#readEnd = ends.read;
    this.#name = name;
    this.#launch = launch;
    const reader = ends.isTerminal ? new ReadStream(ends.read) : new Socket({ fd: ends.read, writable: false });
    this.#reader = reader;
    reader.on("error", () => {});
    reader.on("data", (bytes: Buffer) => {
      if (this.#pass(bytes)) return;
      reader.pause();
      process[name].once("drain", () => reader.resume());
    });
    // Closing a pipe gives the child its SIGPIPE. A terminal's hang-up reaches it as a signal.
    if (!ends.isTerminal) process[name].once("error", () => reader.destroy());
  }

  /** Passes on what is left once the child has exited. Says whether something else still holds the output. */
  finish(): boolean {
    if (this.#reader.destroyed) return false;
    // Each read comes out as a "data" event.
    while (this.#reader.read() !== null);
    this.#drain();
    closeSync(this.descriptor);
    const outlived = this.#drain() === "open";
    // A daemon that the child left behind would otherwise die at its next line.
    if (outlived)
      spawn("cat", { stdio: [this.#readEnd, process[this.#name].fd, "ignore"], env: toolEnv })
        .on("error", () => {})
        .unref();
    this.#reader.destroy();
    return outlived;
  }

  /** Says whether our stream has room for more. */
  #pass(bytes: Buffer): boolean {
    const hasRoom = process[this.#name].write(bytes);
    this.#launch.onOutput(this.#name, bytes);
    return hasRoom;
  }

  #drain(): "open" | "ended" {
    for (let total = 0; total <= bufferedBytes; ) {
      const bytes = Buffer.allocUnsafe(65_536);
      let length: number;
      try {
        length = readSync(this.#readEnd, bytes);
      } catch (error) {
        return hasCode(error, "EAGAIN") ? "open" : "ended";
      }
      if (length === 0) return "ended";
      this.#pass(bytes.subarray(0, length));
      total += length;
    }
    return "open";
  }
}

/** A real pipe. Node's own are sockets, on which a script's `> /dev/stderr` fails. Its path lasts until `forget`. */
export function pipeOutput(name: StreamName, launch: Launch): { output: ChildOutput; path: string; forget(): void } {
  const folder = mkdtempSync(join(tmpdir(), "ledger-"));
  const path = join(folder, name);
  execFileSync("mkfifo", [path], { env: toolEnv });
  const read = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  const output = new ChildOutput(name, launch, { read, write: openSync(path, constants.O_WRONLY), isTerminal: false });
  return { output, path, forget: () => rmSync(folder, { recursive: true, force: true }) };
}

/** A terminal that only carries output, unchanged, and keeps the size of ours. */
export function terminalOutput(name: StreamName, launch: Launch): ChildOutput {
  const { master, slave } = openTerminal(...sizeOf(process[name]));
  stty(slave, "-opost");
  process[name].on("resize", () => {
    try {
      ptyBinding().resize(master, ...sizeOf(process[name]));
    } catch {
      // The child has gone.
    }
  });
  return new ChildOutput(name, launch, { read: master, write: slave, isTerminal: true });
}
