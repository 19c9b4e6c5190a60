import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { type Exit, statusOfExit } from "./child.js";

const relayed = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM"] as const;

/** Passes signals to `deliver` instead of dying of them. It returns a function that stops doing so. */
export function relaySignals(deliver: (signal: NodeJS.Signals) => void): () => void {
  for (const signal of relayed) process.on(signal, deliver);
  return () => {
    for (const signal of relayed) process.off(signal, deliver);
  };
}

/**
 * Node does not say whether a signal was sent to us or to our whole process group. So we keep an idle child in the
 * group, the canary, which dies only of signals sent to the group.
 */
export function relayAimedSignals(deliver: (signal: NodeJS.Signals, isForGroup: boolean) => unknown): () => void {
  let canary = startCanary();
  const stop = relaySignals(async (signal) => {
    const asked = canary;
    canary = startCanary();
    deliver(signal, (await asked()) === signal);
  });
  return () => {
    stop();
    void canary();
  };
}

/** For a child in our own process group, which has already had any signal that was sent to the group, as Ctrl-C is. */
export function relayOwnSignals(child: ChildProcess): () => void {
  const stop = relayAimedSignals((signal, isForGroup) => isForGroup || child.kill(signal));
  const dismissGuard = dieTogether(child.pid);
  return () => {
    dismissGuard();
    stop();
  };
}

export function signalIfRunning(pid: number | undefined, signal: NodeJS.Signals): void {
  try {
    if (pid !== undefined) process.kill(pid, signal);
  } catch {
    // It has just exited.
  }
}

/** SIGKILL cannot be passed on, so a guard kills the child if this process vanishes. Call the result once the child has ended. */
export function dieTogether(pid: number | undefined): () => void {
  if (pid === undefined) return () => {};
  const script = ["-c", 'read line || kill -KILL "$0"', String(pid)];
  const guard = spawn("/bin/sh", script, { stdio: ["pipe", "ignore", "ignore"], env: {}, detached: true });
  guard.on("error", () => {}).unref();
  return () => void guard.kill("SIGKILL");
}

/**
 * Signals that dump core. We do not re-raise these: our core file would overwrite the child's, and would contain keys.
 */
const dumpsCore = /^SIG(?:QUIT|ILL|TRAP|ABRT|IOT|BUS|FPE|SEGV|XCPU|XFSZ|SYS)$/;

/** Ends this process as the child ended. A shell stops its loop only if what it ran died of the SIGINT. */
export function exitLike(exit: Pick<Exit, "code" | "signal">): never {
  const { signal } = exit;
  if (signal && !dumpsCore.test(signal)) {
    // After every other exit handler, since those spool what has no receipt.
    process.on("exit", () => {
      // Taking a signal and letting go of it also undoes Node's own handling of SIGPIPE and SIGUSR1.
      if (signal !== "SIGKILL") process.on(signal, () => {}).removeAllListeners(signal);
      process.kill(process.pid, signal);
    });
  }
  process.exit(statusOfExit(exit));
}

/** Starts the canary. The returned function ends it, and gives the signal that it had died of, if any. */
function startCanary(): () => Promise<unknown> {
  const canary = spawn("/bin/sh", ["-c", "ulimit -c 0; read line"], { stdio: ["pipe", "ignore", "ignore"], env: {} });
  const death = once(canary, "exit").catch(() => []);
  return async () => {
    canary.stdin?.destroy();
    return (await death)[1];
  };
}
