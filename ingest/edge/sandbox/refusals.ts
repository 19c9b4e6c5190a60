// Why there can be no sandbox here, and what to do about it. A run never goes ahead without the one that it asked for.
import { delimiter, isAbsolute, join } from "node:path";
import { findProgram } from "../../../infra/broker/program.js";
import { LedgerError } from "../../../proto/errors.js";

const install = 'Install it with "sudo apt install bubblewrap", or "sudo dnf install bubblewrap"';

/** `isWritable` rules out a bwrap that an earlier run could have left, as in node_modules/.bin. */
export function findBubblewrap(
  { platform, arch, env }: Pick<NodeJS.Process, "platform" | "arch" | "env">,
  isWritable = (_path: string): boolean => false,
): string {
  if (platform !== "linux" || !["x64", "arm64"].includes(arch))
    throw refusal("--sandbox needs Linux on x86-64 or ARM64. Run the agent in a Linux virtual machine or container");
  const program = (env.PATH ?? "")
    .split(delimiter)
    .flatMap((folder) => (isAbsolute(folder) && findProgram(join(folder, "bwrap"), {})) || [])
    .find((path) => !isWritable(path));
  if (program) return program;
  throw refusal(`--sandbox needs bubblewrap, and no bwrap is on the PATH where an agent cannot write. ${install}`);
}

/** `said` is what bubblewrap printed before it ended. */
export function startFailure(said: string): LedgerError {
  const cause = said.trim().split("\n").at(-1)?.slice(0, 400) || "it gave no reason";
  return refusal(`bubblewrap could not make the sandbox (${cause}). ${remedyFor(said)}`);
}

function remedyFor(said: string): string {
  if (/unknown option/i.test(said)) return "Upgrade bubblewrap to version 0.12 or later";
  if (/namespace|uid map|RTM_NEW|mount proc|propagation|make \/ slave/i.test(said))
    return "This machine must let bwrap make user namespaces. docs/reference/sandbox.md says how, for Ubuntu, Debian and containers";
  return "Check the path that it names, and try again";
}

function refusal(text: string): LedgerError {
  return new LedgerError("sandbox_unavailable", `${text}. The agent was not started.`);
}
