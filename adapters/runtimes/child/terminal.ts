import type { Exit, Launch } from "./child.js";
import { ChildOutput, pipeOutput } from "./child-output.js";
import { isForeground } from "./job-control.js";
import { relayKeys } from "./keyboard.js";
import { confineOnTerminal, forkOnTerminal } from "./on-terminal.js";
import { ptyBinding, sizeOf, stty } from "./pty.js";
import { relaySignals, signalIfRunning as signal } from "./signals.js";

const controlZ = 0x1a;
/** The keys that end a job, each with how `stty -a` shows that it is in force. */
const signalKeys = [
  { key: 0x03, name: "SIGINT", setting: "intr = ^C" },
  { key: 0x1c, name: "SIGQUIT", setting: "quit = ^\\" },
] as const;

/** Runs the child on a terminal of its own. Ours goes raw, so Ctrl-C is a byte that becomes one signal over there. */
export async function runOnTerminal(launch: Launch): Promise<Exit> {
  const settings = stty(0, "-g");
  const stderr = process.stderr.isTTY ? undefined : pipeOutput("stderr", launch);
  const child = launch.confine
    ? await confineOnTerminal(launch, launch.confine, settings, stderr?.output.descriptor).catch((error: unknown) => {
        stderr?.output.finish();
        stderr?.forget();
        throw error;
      })
    : forkOnTerminal(launch, settings, stderr?.path);
  const { master, slave } = child;
  const stdout = new ChildOutput("stdout", launch, { read: master, write: slave, isTerminal: true });

  const signalJob = (name: NodeJS.Signals): void => {
    const pid = child.pid();
    signal(pid && -pid, name);
  };
  const hasTerminal = (): boolean => isForeground(child.pid() ?? -1);
  const resize = (): void => ptyBinding().resize(master, ...sizeOf(process.stdout));
  const takeTerminal = (): string => stty(0, "raw", "-echo", "-iexten");
  // The kernel ignores a stop from a terminal that has no shell, so we stop the child, and then ourselves.
  const suspend = (): void => {
    // A program with signal keys turned off has a use of its own for Ctrl-Z.
    if (/-isig\b/.test(stty(slave, "-a"))) return;
    signalJob("SIGSTOP");
    stty(0, settings);
    signal(0, "SIGTSTP");
    takeTerminal();
    signal(process.pid, "SIGWINCH");
    signalJob("SIGCONT");
  };
  let suspending: NodeJS.Timeout | undefined;
  // Unwrapped, such a key would also signal the script that started us. Our own copy of that signal is not passed on.
  const echoes: NodeJS.Signals[] = [];
  const signalOwnJob = (keys: Buffer): void => {
    for (const { name, setting } of signalKeys.filter(({ key }) => keys.includes(key))) {
      const current = stty(slave, "-a");
      if (/-isig\b/.test(current) || !current.includes(setting) || !hasTerminal()) continue;
      echoes.push(name);
      signal(0, name);
    }
  };

  takeTerminal();
  process.stdout.on("resize", resize);
  const stopSignals = relaySignals((name) => {
    if (echoes.includes(name)) echoes.splice(echoes.indexOf(name), 1);
    else signal(child.pid(), name);
  });
  const stopKeys = relayKeys(master, (keys) => {
    signalOwnJob(keys);
    if (!keys.includes(controlZ) || !hasTerminal()) return;
    clearTimeout(suspending);
    // The wait lets a full-screen program put the terminal back first.
    suspending = setTimeout(suspend, 200);
  });

  const status = await child.exited;
  clearTimeout(suspending);
  process.stdout.off("resize", resize);
  stopKeys();
  const outlived = [stdout.finish(), stderr?.output.finish()].includes(true);
  stderr?.forget();
  stty(0, settings);
  stopSignals();
  return { code: status.code, signal: status.signal, outlived };
}
