import { LedgerError, messageOf } from "../../proto/errors.js";
import type { Ending } from "./run-recorder.js";

export function notStarted(command: string, cause: unknown): LedgerError {
  const message = `cannot start ${command} (${messageOf(cause)}). Check that it is installed and on the PATH.`;
  return new LedgerError("agent_unreachable", message, { cause });
}

export function exitEnding(code: number | null, signal: string | null): Ending {
  const process = { exitCode: code ?? undefined, signal: signal ?? undefined };
  return code === 0 ? { process } : { process, phase: "failed", cause: signal ? "signal" : "exit_code" };
}
