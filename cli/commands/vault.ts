import type { Command } from "commander";
import { parseAgent } from "../../proto/ids.js";
import { handler } from "../invocation.js";
import { eraseContent } from "./vault-erase.js";
import { init, lock, unlock } from "./vault-passphrase.js";
import { show } from "./vault-show.js";
import { status } from "./vault-status.js";

export function register(program: Command): void {
  const vault = program.command("vault").description("read, lock and erase recorded prompts and other content");
  vault.command("status").description("say what the vault holds, and whether it is locked").action(handler(status));
  vault
    .command("show")
    .description("print an action's content, checked against the log")
    .requiredOption("--action <id>", "the action")
    .option("--agent <agent>", "of one agent", parseAgent)
    .option("--role <role>", "only one part, such as request, response, stdout or stderr")
    .option("--raw", "print only the bytes, with nothing escaped")
    .action(handler(show));
  vault
    .command("erase")
    .description("destroy content for good")
    .option("--action <id>", "only that of this action")
    .option("--session <id>", "only those of this session")
    .option("--before <time>", "all that is older than an ISO time, or than a duration such as 30d")
    .option("--older-than <time>", "the same as --before")
    .option("--dry-run", "say what would go, and erase nothing")
    .action(handler(eraseContent));
  vault
    .command("init")
    .description("set or change the vault's passphrase")
    .option("--no-passphrase", "remove the passphrase")
    .action(handler(init));
  vault
    .command("unlock")
    .description("allow reading until the vault is locked or the ledger stops")
    .option("--ttl <duration>", "lock again after this long")
    .action(handler(unlock));
  vault.command("lock").description("stop anyone from reading the vault without the passphrase").action(handler(lock));
}
