// `export` on a home with no log. The server signs the bundle, and it is verified here before it gets its name.
import { createWriteStream, readFileSync } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Home } from "../../infra/home.js";
import { readLines } from "../../infra/user-files.js";
import { ServerReader } from "../../ingest/edge/remote/reading.js";
import { maxBundleLineBytes } from "../../ledger/bundle/lines.js";
import { type BundleReport, verifyBundleLines } from "../../ledger/bundle/verify.js";
import { native } from "../../ledger/keys/native.js";
import { formatChain } from "../../ledger/proofs/key-chain.js";
import { LedgerError } from "../../proto/errors.js";
import { inPage } from "../exports/html.js";
import type { Selectors } from "../exports/question.js";
import { usage } from "../invocation.js";
import { writeWhole } from "../output/file.js";
import { settle } from "./settle.js";

type Exported = Required<Pick<BundleReport, "question" | "checkpoint" | "key">> & { entries: number };

export async function exportOwn(home: Home, out: string, format: string, selectors: Selectors): Promise<Exported> {
  const { action, session, agent, since, until, all, absent, sample } = selectors;
  if (
    (format !== "bundle" && format !== "html") ||
    (since ?? until ?? all ?? absent ?? sample ?? selectors.alert) !== undefined ||
    !(action ?? session)
  )
    throw usage(
      "a joined machine exports its own --action or --session, as a bundle or a page. Run any other export on the server.",
    );
  await settle(home);
  const { connection, chain, since: seen } = new ServerReader(home);
  return writeWhole(out, async (path) => {
    const bundle = format === "html" ? `${path}.jsonl` : path;
    const request = { body: { action, session, agent, format }, timeoutMillis: 60_000 };
    await pipeline(await connection.open(`/bundle?since=${seen}`, request), createWriteStream(bundle));
    const report = await verifyBundleLines(native, readLines(bundle, maxBundleLineBytes), [formatChain(chain)]);
    const { question, answer, checkpoint, key, findings } = report;
    if (!question || !answer || !key || checkpoint.size < seen) {
      const cause = question ? "it is from an older log than this machine has seen" : findings[0]?.detail;
      throw new LedgerError("tampered", `the server's bundle does not hold (${cause}). Tell whoever runs the server.`);
    }
    if (format === "html")
      await pipeline(inPage(readFileSync(bundle, "utf8").split(/(?<=\n)/)), createWriteStream(path));
    return { question, checkpoint, key, entries: answer.count };
  });
}
