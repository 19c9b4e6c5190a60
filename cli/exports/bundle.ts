import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { formatBundleLine } from "../../ledger/bundle/lines.js";
import { bundleLines } from "../../ledger/bundle/write.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import type { Exporter, ExportJob } from "./job.js";

export const exportBundle: Exporter = (job) => writeBundle(job, (lines) => lines);

/** Writes a bundle's lines inside whatever `wrap` puts around them. A file that discloses content is readable only by its owner. */
export async function writeBundle(
  { home, evidence, question, path, discloser }: ExportJob,
  wrap: (lines: Iterable<string>) => Iterable<string>,
): Promise<number> {
  let entries = 0;
  function* text(): Generator<string> {
    for (const line of bundleLines(evidence, question, loadKeyring(home), new Date())) {
      yield formatBundleLine(line);
      if (line.type !== undefined) continue;
      entries += 1;
      for (const content of discloser?.linesOf(evidence.log.entry(line.index)) ?? []) yield formatBundleLine(content);
    }
  }
  const file = createWriteStream(path, { highWaterMark: 1 << 20, mode: discloser ? 0o600 : 0o666 });
  await pipeline(inChunks(wrap(text())), file);
  return entries;
}

/** A stream has a fixed cost for each write, so lines are joined first. */
function* inChunks(lines: Iterable<string>): Generator<string> {
  let chunk = "";
  for (const line of lines) {
    chunk += line;
    if (chunk.length < 1 << 16) continue;
    yield chunk;
    chunk = "";
  }
  yield chunk;
}
