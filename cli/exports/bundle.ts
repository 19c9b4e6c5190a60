import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { bundleLines } from "../../ledger/bundle/write.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import type { Exporter, ExportJob } from "./job.js";

export const exportBundle: Exporter = (job) => writeBundle(job, (lines) => lines);

/** Writes a bundle's lines inside whatever `wrap` puts around them. Content makes the file its owner's alone. */
export async function writeBundle(
  { home, evidence, question, path, discloser }: ExportJob,
  wrap: (lines: Iterable<string>) => Iterable<string>,
): Promise<number> {
  let entries = 0;
  function* text(): Generator<string> {
    for (const line of bundleLines(evidence, question, loadKeyring(home), new Date())) {
      yield `${JSON.stringify(line)}\n`;
      if (line.type !== undefined) continue;
      entries += 1;
      for (const content of discloser?.linesOf(evidence.log.entry(line.index)) ?? [])
        yield `${JSON.stringify(content)}\n`;
    }
  }
  await pipeline(wrap(text()), createWriteStream(path, { highWaterMark: 1 << 20, mode: discloser ? 0o600 : 0o666 }));
  return entries;
}
