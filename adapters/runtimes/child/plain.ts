import { spawn } from "node:child_process";
import { once } from "node:events";
import { fstatSync } from "node:fs";
import { isatty } from "node:tty";
import type { Exit, Launch, StreamName } from "./child.js";
import { type Outlet, pipeOutlet, terminalOutlet } from "./outlet.js";
import { relayOwnSignals } from "./signals.js";

/** Runs the child with our own standard input, process group and controlling terminal. */
export async function runPlain(launch: Launch): Promise<Exit> {
  const [program, ...args] = launch.command;
  const { stdout, stderr, finish } = openOutlets(launch);
  let stopRelaying = (): void => {};
  try {
    const child = spawn(program, args, { env: launch.env, stdio: ["inherit", stdout.descriptor, stderr.descriptor] });
    stopRelaying = relayOwnSignals(child);
    const [code, signal] = await once(child, "exit");
    return { code: code ?? undefined, signal: signal ?? undefined, outlived: finish() };
  } catch (error) {
    finish();
    throw error;
  } finally {
    stopRelaying();
  }
}

/** `finish` says whether something still holds either output. */
export function openOutlets(launch: Launch): { stdout: Outlet; stderr: Outlet; finish(): boolean } {
  const stdout = outletFor("stdout", launch);
  const stderr = outputsAreJoined() ? stdout : outletFor("stderr", launch);
  const finish = (): boolean => [...new Set([stdout, stderr])].map((outlet) => outlet.finish()).includes(true);
  return { stdout, stderr, finish };
}

function outletFor(name: StreamName, launch: Launch): Outlet {
  if (process[name].isTTY) return terminalOutlet(name, launch);
  const { outlet, forget } = pipeOutlet(name, launch);
  forget();
  return outlet;
}

/** After `2>&1`, only one shared outlet keeps the two streams in the order written. */
function outputsAreJoined(): boolean {
  const [out, error] = [fstatSync(1), fstatSync(2)];
  const keepsOrder = isatty(1) || !out.isCharacterDevice();
  return keepsOrder && out.ino !== 0 && out.dev === error.dev && out.ino === error.ino;
}
