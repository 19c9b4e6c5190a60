// Two ways to start a child as the leader of a new terminal, which has our settings and our size.
import type { Agent } from "../../../ingest/edge/sandbox/box.js";
import { type Confine, type Launch, signalName } from "./child.js";
import { openSlave, openTerminal, ptyBinding, sizeOf, spawnHelper, stty } from "./pty.js";
import { dieTogether } from "./signals.js";

export interface OnTerminal extends Agent {
  readonly master: number;
  readonly slave: number;
}

/** Gives the new terminal our settings, and sends stderr to a pipe if one is named. */
const preamble = 'command -p stty "$1" 2>/dev/null; [ -z "$2" ] || exec 2>"$2"; shift 2; exec "$@"';
/** The first terminal that a session's leader opens becomes its controlling one. */
const takingTerminal = 'true </dev/stdin; exec "$@"';

export function forkOnTerminal(launch: Launch, settings: string, stderrPath = ""): OnTerminal {
  const env = Object.entries(launch.env).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
  const args = ["-c", preamble, "ledger", settings, stderrPath, ...launch.command];
  let onExit = (_code: number, _signal: number): void => {};
  const ended = new Promise<[number, number]>((resolve) => (onExit = (...status) => resolve(status)));
  const size = sizeOf(process.stdout);
  const child = ptyBinding().fork("/bin/sh", args, env, process.cwd(), ...size, -1, -1, true, spawnHelper(), onExit);
  const dismissGuard = dieTogether(child.pid);
  const exited = ended.then(([code, killedBy]) => {
    dismissGuard();
    return killedBy ? { signal: signalName(killedBy) } : { code };
  });
  return { master: child.fd, slave: openSlave(child.pty), pid: () => child.pid, exited };
}

export async function confineOnTerminal(
  { command, env }: Launch,
  confine: Confine,
  settings: string,
  stderr: number | undefined,
): Promise<OnTerminal> {
  const { master, slave } = openTerminal(...sizeOf(process.stdout));
  stty(slave, settings);
  const agent = await confine(["/bin/sh", "-c", takingTerminal, "ledger", ...command], env, [
    slave,
    slave,
    stderr ?? slave,
  ]);
  return { master, slave, ...agent };
}
