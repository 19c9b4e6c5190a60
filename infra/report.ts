import { messageOf } from "../proto/errors.js";

type Level = "info" | "warn" | "error";

/** Writes one line of the services' own log, as JSON on stderr. Never pass it a token, a key or content. */
export function report(level: Level, message: string, details: Record<string, string | number | boolean> = {}): void {
  const line = { time: new Date().toISOString(), level, service: process.title, message, ...details };
  // A full disk must not end the process here.
  if (process.stderr.listenerCount("error") === 0) process.stderr.on("error", () => {});
  process.stderr.write(`${JSON.stringify(line)}\n`);
}

/** For a step that is tried again and again: it reports a cause only when that changes. */
export function warnOnce(message: string): (error: unknown) => void {
  let last = "";
  return (error) => {
    if (messageOf(error) !== last) report("warn", message, { cause: messageOf(error) });
    last = messageOf(error);
  };
}
