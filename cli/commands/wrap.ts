import { Argument, type Command } from "commander";
import { handler, type Invocation } from "../invocation.js";
import { type RunOptions, runAgent, withRunOptions } from "./adapters-run.js";

const adapterOf: Readonly<Record<string, string>> = {
  claude: "claude-cli",
  gemini: "gemini-cli",
  codex: "codex-cli",
  any: "generic-cli",
};

export function register(program: Command): void {
  const command = program
    .command("wrap")
    .description("run an agent, and record its process and its model calls")
    .addArgument(new Argument("<runtime>", "the kind of agent").choices(Object.keys(adapterOf)));
  withRunOptions(command).action(handler(wrap));
}

function wrap(invocation: Invocation<RunOptions>): Promise<number> {
  const [runtime = "", ...args] = invocation.args;
  return runAgent({ ...invocation, args, options: { ...invocation.options, adapter: adapterOf[runtime] } });
}
