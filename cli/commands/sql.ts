import { type Command, Option } from "commander";
import { readText } from "../../infra/user-files.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { rowFormats } from "../output/rows.js";
import { mentionSpool } from "../output/spool.js";
import { printLines, say } from "../output/terminal.js";
import { askTables } from "../tables.js";

interface Options {
  format?: keyof typeof rowFormats;
  attest?: string;
}

export function register(program: Command): void {
  program
    .command("sql")
    .description("run a read-only SQL query on the evidence")
    .argument("<query>", 'a SELECT, or "-" to read it from standard input; "SHOW TABLES" lists the tables')
    .addOption(
      new Option("--format <format>", "how to print the rows (default: table)").choices(Object.keys(rowFormats)),
    )
    .option("--attest <file>", "answer from the log itself, and write the rows with a signed statement")
    .action(handler(sql));
}

async function sql({ home, json, options, args: [query = ""] }: Invocation<Options>): Promise<void> {
  if (/^\S+\.sql$/i.test(query)) throw usage(`that is a file's name. To run it: ledger sql - < ${query}`);
  const text = query === "-" ? await readText("-", 1024 * 1024) : query;
  const answer =
    options.attest === undefined
      ? await askTables(home, { sql: text })
      : await (await import("../exports/attested.js")).attestQuery(home, text, options.attest);
  if (options.attest === undefined) mentionSpool(home);
  if ("vaultLocked" in answer && answer.vaultLocked)
    say(
      `The vault is locked, so the tables of details are empty. ${(await import("../subject.js")).howToUnlock(home)}`,
    );
  printLines(rowFormats[options.format ?? (json ? "json" : "table")](answer));
}
