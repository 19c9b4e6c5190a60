import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { bundleLines } from "../../ledger/bundle/write.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import type { Exporter } from "./formats.js";

export const exportBundle: Exporter = async ({ home, evidence, question, path }) => {
  let entries = 0;
  function* text(): Generator<string> {
    for (const line of bundleLines(evidence, question, loadKeyring(home), new Date())) {
      if (line.type === undefined) entries += 1;
      yield `${JSON.stringify(line)}\n`;
    }
  }
  await pipeline(text(), createWriteStream(path, { highWaterMark: 1 << 20 }));
  return entries;
};
