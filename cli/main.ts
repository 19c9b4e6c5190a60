#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { version } from "../infra/version.js";
import { hasCode } from "../proto/errors.js";
import { modulesFor } from "./commands/list.js";
import { failureOf } from "./failure.js";
import { printError } from "./output/terminal.js";
import { refuseLostValues } from "./repeated-options.js";

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error) => process.exit(hasCode(error, "EPIPE") ? process.exitCode : 1));

const program = new Command("ledger")
  .description("A signed, provable record of what AI agents did.")
  .version(version)
  .option("--home <folder>", "the ledger's home (default: LEDGER_HOME, else ~/.evidence-ledger)")
  .option("--json", "print one JSON document")
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();

async function run(): Promise<void> {
  for (const commands of await modulesFor(process.argv.slice(2))) commands.register(program);
  refuseLostValues(program);
  await program.parseAsync();
}

run().catch((thrown: unknown) => {
  if (thrown instanceof CommanderError) {
    process.exitCode = thrown.exitCode === 0 ? 0 : 2;
  } else {
    const error = failureOf(thrown);
    printError(error, program.opts().json === true);
    process.exitCode = error.code === "usage" ? 2 : 1;
  }
});
