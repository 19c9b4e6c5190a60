import { Command } from "commander";
import { version } from "../infra/version.js";
import { modulesFor } from "./commands/list.js";
import { refuseLostValues } from "./repeated-options.js";

/** The program, with the commands that these arguments need. With no arguments, it has them all. */
export async function commandTree(args: readonly string[], onHelp: (command: Command) => unknown): Promise<Command> {
  const program = new Command("ledger")
    .description("A signed, provable record of what AI agents did.")
    .version(version)
    .option("--home <folder>", "the ledger's folder, called its home (default: LEDGER_HOME, else ~/.evidence-ledger)")
    .option("--json", "print one JSON document")
    // Commander wants the text at once. The caller prints it later, so that no other command has to load it.
    .configureHelp({
      formatHelp(command) {
        onHelp(command);
        return "";
      },
    })
    .exitOverride();
  for (const commands of await modulesFor(args)) commands.register(program);
  refuseLostValues(program);
  return program;
}
