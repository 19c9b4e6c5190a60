import { type Command, Option } from "commander";
import { readText } from "../../infra/user-files.js";
import { askSql } from "../../projectors/sql/client.js";
import { handler, type Invocation } from "../invocation.js";
import { rowFormats } from "../output/rows.js";
import { mentionSpool } from "../output/spool.js";
import { printLines } from "../output/terminal.js";

interface Options {
  format?: keyof typeof rowFormats;
}

export function register(program: Command): void {
  program
    .command("sql")
    .description("run one read-only query on the tables")
    .argument("<query>", 'a SELECT, or "-" to read it from standard input; "SHOW TABLES" lists the tables')
    .addOption(new Option("--format <format>", "(default: table)").choices(Object.keys(rowFormats)))
    .action(handler(sql));
}

async function sql({ home, json, options, args: [query = ""] }: Invocation<Options>): Promise<void> {
  const answer = await askSql(home, { sql: query === "-" ? await readText("-", 1024 * 1024) : query });
  mentionSpool(home);
  printLines(rowFormats[options.format ?? (json ? "json" : "table")](answer));
}
