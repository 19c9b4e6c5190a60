// node-pty's own binding. Its JavaScript layer drops the last output of a quick exit and blocks on a long paste.
import { spawnSync } from "node:child_process";
import { closeSync, constants, openSync } from "node:fs";
import { createRequire } from "node:module";
import { toolEnv } from "./child.js";

interface Binding {
  open(columns: number, rows: number): { master: number; slave: number; pty: string };
  resize(master: number, columns: number, rows: number): void;
  fork(...args: [file: string, args: string[], env: string[], cwd: string, columns: number, rows: number, ...Rest]): {
    fd: number;
    pid: number;
    pty: string;
  };
}
type Rest = [uid: number, gid: number, utf8: boolean, helper: string, onExit: (code: number, signal: number) => void];

const load = createRequire(import.meta.url);

/** A file of the package that holds this platform's build. */
function platformFile(name: string): string {
  const { resolve } = createRequire(load.resolve("@lydell/node-pty"));
  return resolve(`@lydell/node-pty-${process.platform}-${process.arch}/${name}`);
}

export function ptyBinding(): Binding {
  return load(platformFile("pty.node"));
}

/** On macOS the binding starts programs through this one. */
export function spawnHelper(): string {
  return process.platform === "darwin" ? platformFile("spawn-helper") : "";
}

/** Opens a terminal's own side, in a way that no other program inherits. */
export function openSlave(path: string): number {
  return openSync(path, constants.O_RDWR | constants.O_NOCTTY);
}

/** A new terminal that belongs to no session. */
export function openTerminal(columns: number, rows: number): { master: number; slave: number } {
  const { master, slave: inheritable, pty: path } = ptyBinding().open(columns, rows);
  const slave = openSlave(path);
  closeSync(inheritable);
  return { master, slave };
}

export function sizeOf(stream: NodeJS.WriteStream): [columns: number, rows: number] {
  return [stream.columns || 80, stream.rows || 24];
}

/** Reads or changes the settings of the terminal behind a descriptor. */
export function stty(descriptor: number, ...args: string[]): string {
  return (
    spawnSync("stty", args, { env: toolEnv, stdio: [descriptor, "pipe", "ignore"], encoding: "utf8" }).stdout?.trim() ??
    ""
  );
}
