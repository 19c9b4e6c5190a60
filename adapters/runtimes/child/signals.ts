import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";

const relayed = ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2"] as const;

/** Hands signals to `deliver` instead of dying of them. The result stops that. */
export function relaySignals(deliver: (signal: NodeJS.Signals) => void): () => void {
  for (const signal of relayed) process.on(signal, deliver);
  return () => {
    for (const signal of relayed) process.off(signal, deliver);
  };
}

/**
 * For a child in our own process group, which has already had any signal that was sent to the group, as Ctrl-C is.
 * Node does not say who a signal was aimed at, so a canary in the group tells: it dies of those, and of no other.
 */
export function relayOwnSignals(child: ChildProcess): () => void {
  let canary = startCanary();
  const stop = relaySignals(async (signal) => {
    const asked = canary;
    canary = startCanary();
    if ((await asked()) !== signal) child.kill(signal);
  });
  return () => {
    stop();
    void canary();
  };
}

/** The result ends the canary, and gives the signal that it had died of, if any. */
function startCanary(): () => Promise<unknown> {
  const canary = spawn("/bin/sh", ["-c", "ulimit -c 0; read line"], { stdio: ["pipe", "ignore", "ignore"], env: {} });
  const death = once(canary, "exit").catch(() => []);
  return async () => {
    canary.stdin?.destroy();
    return (await death)[1];
  };
}
