import { existsSync } from "node:fs";
import type { Home } from "../../infra/home.js";
import { readLines } from "../../infra/user-files.js";
import { alertIn, alertsOf } from "../../ledger/alerts/alert.js";
import { archivedHomes } from "../../ledger/archive.js";
import { Held } from "../../ledger/bundle/held.js";
import { maxBundleLineBytes } from "../../ledger/bundle/lines.js";
import { openCopy, replayEntries, type Tree } from "../../ledger/bundle/replay.js";
import { describeQuestion } from "../../ledger/bundle/statement.js";
import { type BundleReport, signedOnly } from "../../ledger/bundle/verify.js";
import { verifyBundleOrReceipt } from "../../ledger/capabilities/document.js";
import { native } from "../../ledger/keys/native.js";
import { trustedChain } from "../../ledger/keys/trusted-chain.js";
import { formatChain, type KeyChain } from "../../ledger/proofs/key-chain.js";
import { portable } from "../../ledger/proofs/portable.js";
import { failedReport } from "../../ledger/verify/report.js";
import type { Entry } from "../../proto/entry.js";
import { type Invocation, usage } from "../invocation.js";
import { keyText, witnessKeys } from "../key-arguments.js";
import type { Verified, VerifyOptions } from "./verify-options.js";

/** Node's hashing for speed, and the browser's signature rules so that both give one verdict. */
const primitives = { ...portable, sha256: native.sha256 };

interface Known {
  readonly home: Home;
  readonly chain: KeyChain;
}

export async function verifyBundleFile(path: string, invocation: Invocation<VerifyOptions>): Promise<Verified> {
  const { key, witness = [], replay, show, commit } = invocation.options;
  const known = knownLogs(invocation);
  const keys =
    key === undefined ? known.map(({ chain }) => formatChain(chain)) : withSuccessors(await keyText(key), known);
  const witnesses = (await witnessKeys(witness, invocation)).map(({ text }) => text);
  const held = new Set<number>();
  const alertNotes: Entry[] = [];
  // A bundle's question comes last, so any of the version that can ask about a commit is kept.
  let kept = show ? new Held() : undefined;
  const onEntry = (index: number, entry: Entry): void => {
    if (replay !== undefined) held.add(index);
    if (alertIn(entry)) alertNotes.push(entry);
    kept?.listeners.onEntry(index, entry);
  };
  let report = await verifyBundleOrReceipt(primitives, readLines(path, maxBundleLineBytes), keys, {
    witnesses,
    onEntry,
    onHeader: ({ version }) => {
      if (version > 1) kept ??= new Held();
    },
    onContent: (entry, content, bytes) => kept?.listeners.onContent(entry, content, bytes),
  });

  const { question, answer, issuedAt, checkpoint } = report;
  if (!question || !answer) return { report, subject: path };
  const tree = { origin: "", root: "", ...checkpoint };
  const own = known.find(({ chain }) => chain[0].verifier.name === tree.origin);
  try {
    // Whoever stole a retired key could sign a short history of their own, which only the log itself refutes.
    const isRetired = own?.chain.some(({ verifier, until }) => verifier.text === report.key && until !== undefined);
    if (own && isRetired && !existsSync(own.home.link)) openCopy(own.home.root, tree);
    if (replay !== undefined) {
      const copy = replay === true ? (own?.home ?? invocation.home).root : replay;
      await replayStatement(copy, tree, { question, answer }, held, invocation);
      report = {
        ...report,
        replayed: true,
        checked: [...report.checked, "a replay on the log gives exactly that answer"],
        warnings: report.warnings.filter((warning) => warning !== signedOnly),
      };
    }
  } catch (error) {
    report = { ...failedReport(error, checkpoint), question, issuedAt, key: report.key };
  }
  const subject = `${describeQuestion(question)}, as of ${issuedAt}`;
  // Nothing is shown of a bundle that a check has refuted.
  if (!report.answer) return { report, subject };
  if (commit !== undefined && question.type !== "commit")
    throw usage(`${path} holds ${describeQuestion(question)}. Give a bundle from "ledger export --commit".`);
  const verified =
    kept && question.type === "commit"
      ? await (await import("./verify-commit.js")).checkAgainstClone(report, question, kept, commit)
      : { report, subject, alerts: alertsOf(alertNotes) };
  if (!kept || !show) return verified;
  const { disclosedIn, disclosedLines } = await import("../output/disclosed.js");
  const document = disclosedIn(kept, question);
  return { ...verified, shown: { document, lines: () => disclosedLines(document) } };
}

async function replayStatement(
  copy: string,
  tree: Tree,
  { question, answer }: Required<Pick<BundleReport, "question" | "answer">>,
  held: ReadonlySet<number>,
  { home }: Invocation<VerifyOptions>,
): Promise<void> {
  if (question.type !== "sql") return replayEntries(copy, tree, { question, answer }, held);
  const [{ replayQuery }, { loadConfig }] = await Promise.all([
    import("../../projectors/fresh-tables/replay.js"),
    import("../../infra/config.js"),
  ]);
  await replayQuery(copy, tree, { question, answer }, loadConfig(home).sql);
}

/** A home that has seen the given keys retired says so, and says what replaced them. */
function withSuccessors(given: string, known: readonly Known[]): string[] {
  const successors = known.flatMap(({ chain }) => {
    const first = chain.findIndex(({ verifier }) => given.split(/\s+/).includes(verifier.text));
    return first < 0 ? [] : [formatChain(chain.slice(first))];
  });
  return [given, ...successors];
}

/** The logs of this machine's home and its archive. A reader may have neither. */
function knownLogs(invocation: Invocation<VerifyOptions>): Known[] {
  const orNone = <T>(read: () => T[]): T[] => {
    try {
      return read();
    } catch {
      return [];
    }
  };
  const homes = orNone(() => [invocation.home, ...archivedHomes(invocation.home)]);
  return homes.flatMap((home) => orNone(() => [{ home, chain: trustedChain(home) }]));
}
