import { writeFileSync } from "node:fs";
import type { Command } from "commander";
import { describeCheckpoint } from "../../ledger/proofs/checkpoint.js";
import { formatProof } from "../../ledger/proofs/tlog-proof.js";
import { witnessedEvidence } from "../exports/witnessed.js";
import { handler, type Invocation, wholeNumber } from "../invocation.js";
import { writeWhole } from "../output/file.js";
import { mentionSpool } from "../output/spool.js";

interface Options {
  index: number;
  out?: string;
  entryOut?: string;
}

export function register(program: Command): void {
  program
    .command("proof")
    .description("write the proof that one entry is in the log")
    .requiredOption("--index <index>", "the entry", wholeNumber)
    .option("--out <file>", "where to write the proof (default: standard output)")
    .option("--entry-out <file>", "where to write the entry's bytes")
    .action(handler(proof));
}

async function proof({ home, options: { index, out, entryOut }, print }: Invocation<Options>): Promise<void> {
  const { log, checkpoint } = await witnessedEvidence(home);
  const spooled = mentionSpool(home);
  const entry = log.leaf(index);
  const text = formatProof(index, log.inclusionProof(index, checkpoint.size), checkpoint);
  if (out) await writeWhole(out, (draft) => writeFileSync(draft, text));
  if (entryOut) await writeWhole(entryOut, (draft) => writeFileSync(draft, entry));
  const document = {
    index,
    proof: text,
    entry: Buffer.from(entry).toString("base64"),
    checkpoint: describeCheckpoint(checkpoint),
    spooled,
  };
  print(document, () => [out ? `Wrote the proof of entry ${index} of ${checkpoint.size}.` : text.trimEnd()]);
}
