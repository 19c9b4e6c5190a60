import { closeSync } from "node:fs";
import { isatty } from "node:tty";
import type { Confine, Exit, Launch } from "./child.js";
import { isForeground } from "./job-control.js";
import { relayKeys } from "./keyboard.js";
import { openOutputs } from "./plain.js";
import { openTerminal, stty } from "./pty.js";
import { relayAimedSignals, signalIfRunning } from "./signals.js";

const endOfInput = Buffer.of(0x04);

/** As `runPlain`, for a child in a sandbox. It is in a session of its own, so our job's signals are passed on too. */
export async function runConfined(launch: Launch, confine: Confine): Promise<Exit> {
  const { stdout, stderr, finish } = openOutputs(launch);
  const input = openInput();
  const starting = confine(launch.command, launch.env, [input.descriptor, stdout.descriptor, stderr.descriptor]);
  const stopRelaying = relayAimedSignals(async (signal, isForGroup) => {
    const pid = (await starting.catch(() => undefined))?.pid();
    signalIfRunning(pid && (isForGroup ? -pid : pid), signal);
  });
  try {
    const { code, signal } = await (await starting).exited;
    return { code, signal, outlived: finish() };
  } catch (error) {
    finish();
    throw error;
  } finally {
    stopRelaying();
    input.close();
  }
}

/** Job control cannot keep another session from our terminal, where it could read what is typed for other programs. */
function openInput(): { descriptor: number | "ignore"; close(): void } {
  if (!isatty(0)) return { descriptor: 0, close() {} };
  if (!isForeground(process.pid)) return { descriptor: "ignore", close() {} };
  const { master, slave } = openTerminal(80, 24);
  stty(slave, "-echo");
  const stop = relayKeys(master, () => {});
  process.stdin.once("end", () => process.stdin.emit("data", endOfInput));
  return {
    descriptor: slave,
    close() {
      stop();
      for (const descriptor of [master, slave]) closeSync(descriptor);
    },
  };
}
