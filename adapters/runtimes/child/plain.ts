import { spawn } from "node:child_process";
import { once } from "node:events";
import { fstatSync } from "node:fs";
import { isatty } from "node:tty";
import type { Exit, Launch, StreamName } from "./child.js";
import { type ChildOutput, pipeOutput, terminalOutput } from "./child-output.js";
import { relayOwnSignals } from "./signals.js";

/** Runs the child with our own standard input, process group and controlling terminal. */
export async function runPlain(launch: Launch): Promise<Exit> {
  const [program, ...args] = launch.command;
  const { stdout, stderr, finish } = openOutputs(launch);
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
export function openOutputs(launch: Launch): { stdout: ChildOutput; stderr: ChildOutput; finish(): boolean } {
  const stdout = outputFor("stdout", launch);
  const stderr = outputsAreJoined() ? stdout : outputFor("stderr", launch);
  const finish = (): boolean => [...new Set([stdout, stderr])].map((output) => output.finish()).includes(true);
  return { stdout, stderr, finish };
}

function outputFor(name: StreamName, launch: Launch): ChildOutput {
  if (process[name].isTTY) return terminalOutput(name, launch);
  const { output, forget } = pipeOutput(name, launch);
  forget();
  return output;
}

/** After `2>&1`, only one shared output keeps the two streams in the order written. */
function outputsAreJoined(): boolean {
  const [out, error] = [fstatSync(1), fstatSync(2)];
  const keepsOrder = isatty(1) || !out.isCharacterDevice();
  return keepsOrder && out.ino !== 0 && out.dev === error.dev && out.ino === error.ino;
}
