import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { locateHome } from "../../infra/home.js";
import { copyHome } from "../../ledger/cluster/copy.js";
import { describeCheckpoint } from "../../ledger/proofs/checkpoint.js";
import { LedgerError } from "../../proto/errors.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { counted, plain } from "../output/terminal.js";
import { rebuildIndex } from "../services/derived.js";

export function register(program: Command): void {
  program
    .command("backup")
    .description("copy the ledger to a new folder, even while it runs")
    .argument("[folder]", "where to write it")
    .option("--out <folder>", "the same as giving the folder")
    .action(handler(backup));
  program
    .command("restore")
    .description("put a backup in an empty home")
    .argument("<folder>", "the backup")
    .action(handler(restore));
}

async function backup({ home, options, args, print }: Invocation<{ out?: string }>): Promise<void> {
  const given = args[0] ?? options.out;
  if ((options.out ?? given) !== given) throw usage("the folder is named twice, once with --out. Name it once.");
  if (given === undefined) throw usage('name the folder to write, as in "ledger backup /backups/ledger-monday".');
  const out = resolve(given);
  const checkpoint = describeCheckpoint(await copyHome(home, out, { as: "backup" }));
  print({ out, checkpoint }, () => [
    plain(
      `Backed up ${counted(checkpoint.size, "entry", "entries")}, each proved, to ${out}. It holds the private keys.`,
    ),
  ]);
}

async function restore({ home, args: [folder = ""], print }: Invocation<unknown>): Promise<void> {
  if (!folder || !existsSync(locateHome(folder).keys))
    throw new LedgerError(
      "not_found",
      `${JSON.stringify(folder)} is not a backup. Give the folder that "ledger backup" wrote.`,
    );
  const checkpoint = describeCheckpoint(await copyHome(locateHome(folder), home.root, { as: "backup" }));
  await rebuildIndex(home);
  print({ home: home.root, checkpoint }, () => [
    plain(`Restored ${counted(checkpoint.size, "entry", "entries")}, each proved, to ${home.root}.`),
    'It can be verified, queried and exported. To record again, run "ledger up --new-log": the lost home may have signed more.',
  ]);
}
