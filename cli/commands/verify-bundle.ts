import { existsSync } from "node:fs";
import type { Home } from "../../infra/home.js";
import { readLines, readText } from "../../infra/user-files.js";
import { maxBundleLineBytes } from "../../ledger/bundle/lines.js";
import { describeQuestion } from "../../ledger/bundle/statement.js";
import { verifyBundleOrReceipt } from "../../ledger/capabilities/document.js";
import { loadVerifier } from "../../ledger/keys/keyring.js";
import { native } from "../../ledger/keys/native.js";
import { portable } from "../../ledger/proofs/portable.js";
import { archivedHomes } from "../../ledger/writer/new-log.js";
import type { Invocation } from "../invocation.js";
import type { Verified, VerifyOptions } from "./verify.js";

/** Node's hashing for speed, and the browser's signature rules so that both give one verdict. */
const primitives = { ...portable, sha256: native.sha256 };

export async function verifyBundleFile(path: string, invocation: Invocation<VerifyOptions>): Promise<Verified> {
  const { key } = invocation.options;
  const keys = key === undefined ? knownKeys(invocation.home) : [existsSync(key) ? await readText(key, 4096) : key];
  const report = await verifyBundleOrReceipt(primitives, readLines(path, maxBundleLineBytes), keys);
  return { report, subject: report.question ? `${describeQuestion(report.question)}, as of ${report.issuedAt}` : path };
}

function knownKeys(home: Home): string[] {
  return [home, ...archivedHomes(home)].flatMap((one) => {
    try {
      return loadVerifier(one).text;
    } catch {
      return [];
    }
  });
}
