#!/usr/bin/env node
import { type Command, CommanderError } from "commander";
import { hasCode } from "../proto/errors.js";
import { commandTree } from "./command-tree.js";
import { failureOf } from "./failure.js";
import { printError } from "./output/terminal.js";

// A reader such as `head` may close the pipe early.
process.stdout.on("error", (error) => process.exit(hasCode(error, "EPIPE") ? process.exitCode : 1));

let program: Command | undefined;
let needsHelp: Command | undefined;

async function run(): Promise<void> {
  program = await commandTree(process.argv.slice(2), (command) => {
    needsHelp = command;
  });
  await program.parseAsync();
}

run().catch(async (thrown: unknown) => {
  if (thrown instanceof CommanderError) {
    process.exitCode = thrown.exitCode === 0 ? 0 : 2;
    const stream = thrown.exitCode === 0 ? process.stdout : process.stderr;
    if (needsHelp) stream.write((await import("./help/text.js")).helpText(needsHelp, stream));
  } else {
    const error = failureOf(thrown);
    printError(error, program?.opts().json === true);
    process.exitCode = error.code === "usage" ? 2 : 1;
  }
});
