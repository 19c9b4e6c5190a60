import { accessSync, constants, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { LedgerError, messageOf } from "../../proto/errors.js";
import type { Ending } from "./recorded-action.js";

export function isRunnable(command: string, path = ""): boolean {
  const candidates = command.includes("/") ? [command] : path.split(delimiter).map((folder) => join(folder, command));
  return candidates.some((file) => {
    try {
      accessSync(file, constants.X_OK);
      return statSync(file).isFile();
    } catch {
      return false;
    }
  });
}

export function notStarted(command: string, cause: unknown): LedgerError {
  const message = `cannot start ${command} (${messageOf(cause)}). Check that it is installed and on the PATH.`;
  return new LedgerError("agent_unreachable", message, { cause });
}

export function exitEnding(code: number | null, signal: string | null): Ending {
  const process = { exitCode: code ?? undefined, signal: signal ?? undefined };
  return code === 0 ? { process } : { process, phase: "failed", cause: signal ? "signal" : "exit_code" };
}
