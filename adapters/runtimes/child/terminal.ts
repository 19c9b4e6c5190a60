import { type Exit, type Launch, signalName } from "./child.js";
import { isForeground } from "./job-control.js";
import { relayKeys } from "./keyboard.js";
import { Outlet, pipeOutlet } from "./outlet.js";
import { openSlave, ptyBinding, sizeOf, spawnHelper, stty } from "./pty.js";
import { dieTogether, relaySignals } from "./signals.js";

/** Gives the new terminal our settings, and sends stderr to a pipe if one is named. */
const preamble = 'command -p stty "$1" 2>/dev/null; [ -z "$2" ] || exec 2>"$2"; shift 2; exec "$@"';
const controlZ = 0x1a;
/** The keys that end a job, each with how `stty -a` shows that it is in force. */
const signalKeys = [
  { key: 0x03, name: "SIGINT", setting: "intr = ^C" },
  { key: 0x1c, name: "SIGQUIT", setting: "quit = ^\\" },
] as const;

/** Runs the child on a terminal of its own. Ours goes raw, so Ctrl-C is a byte that becomes one signal over there. */
export async function runOnTerminal(launch: Launch): Promise<Exit> {
  const pty = ptyBinding();
  const settings = stty(0, "-g");
  const stderr = process.stderr.isTTY ? undefined : pipeOutlet("stderr", launch);
  const env = Object.entries(launch.env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  const args = ["-c", preamble, "ledger", settings, stderr?.path ?? "", ...launch.command];
  let onExit = (_code: number, _signal: number): void => {};
  const exited = new Promise<[number, number]>((resolve) => (onExit = (...status) => resolve(status)));
  const size = sizeOf(process.stdout);
  const child = pty.fork("/bin/sh", args, env, process.cwd(), ...size, -1, -1, true, spawnHelper(), onExit);
  const dismissGuard = dieTogether(child.pid);
  const slave = openSlave(child.pty);
  const stdout = new Outlet("stdout", launch, { read: child.fd, write: slave, isTerminal: true });

  const signal = (pid: number, name: NodeJS.Signals): void => {
    try {
      process.kill(pid, name);
    } catch {
      // It has just exited.
    }
  };
  const resize = (): void => pty.resize(child.fd, ...sizeOf(process.stdout));
  const takeTerminal = (): string => stty(0, "raw", "-echo", "-iexten");
  // The kernel ignores a stop from a terminal that has no shell, so we stop the child, and then ourselves.
  const suspend = (): void => {
    // A program with signal keys turned off has a use of its own for Ctrl-Z.
    if (/-isig\b/.test(stty(slave, "-a"))) return;
    signal(-child.pid, "SIGSTOP");
    stty(0, settings);
    signal(0, "SIGTSTP");
    takeTerminal();
    signal(process.pid, "SIGWINCH");
    signal(-child.pid, "SIGCONT");
  };
  let suspending: NodeJS.Timeout | undefined;
  // Unwrapped, such a key would also signal the script that started us. Our own copy of that signal is not passed on.
  const echoes: NodeJS.Signals[] = [];
  const signalOwnJob = (keys: Buffer): void => {
    for (const { name, setting } of signalKeys.filter(({ key }) => keys.includes(key))) {
      const current = stty(slave, "-a");
      if (/-isig\b/.test(current) || !current.includes(setting) || !isForeground(child.pid)) continue;
      echoes.push(name);
      signal(0, name);
    }
  };

  takeTerminal();
  process.stdout.on("resize", resize);
  const stopSignals = relaySignals((name) => {
    if (echoes.includes(name)) echoes.splice(echoes.indexOf(name), 1);
    else signal(child.pid, name);
  });
  const stopKeys = relayKeys(child.fd, (keys) => {
    signalOwnJob(keys);
    if (!keys.includes(controlZ) || !isForeground(child.pid)) return;
    clearTimeout(suspending);
    // The wait lets a full-screen program put the terminal back first.
    suspending = setTimeout(suspend, 200);
  });

  const [code, killedBy] = await exited;
  dismissGuard();
  clearTimeout(suspending);
  process.stdout.off("resize", resize);
  stopKeys();
  const outlived = [stdout.finish(), stderr?.outlet.finish()].includes(true);
  stderr?.forget();
  stty(0, settings);
  stopSignals();
  return killedBy ? { signal: signalName(killedBy), outlived } : { code, outlived };
}
