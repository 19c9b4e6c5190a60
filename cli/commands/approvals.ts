import type { Command } from "commander";
import { createOnce } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { readText } from "../../infra/user-files.js";
import { type Preview, previewShape } from "../../ledger/approvals/view.js";
import { openEvidence, readRecords } from "../../ledger/evidence.js";
import { newApprover, parseApprover } from "../../ledger/keys/approver.js";
import { approvalFold, approvalState, signedEvent, signVote, type Vote } from "../../ledger/state/approvals.js";
import { policyFold } from "../../ledger/state/policy.js";
import { passphraseVariable } from "../../ledger/vault/key.js";
import { openVaultReader } from "../../ledger/vault/reader.js";
import type { Entry } from "../../proto/entry.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { parsedJson } from "../../proto/json.js";
import { handler, type Invocation } from "../invocation.js";
import { paint, plain, say } from "../output/terminal.js";
import { logRecord } from "../services/control.js";

export function register(program: Command): void {
  const approvals = program.command("approvals").description("list and sign the approvals that a quorum needs");
  approvals
    .command("list")
    .description("list the approvals that are pending or approved, with what each would let through")
    .option("--all", "and those that were used, rejected or have expired")
    .action(handler(list));
  for (const vote of ["approve", "reject"] as const) {
    approvals
      .command(vote)
      .description(vote === "approve" ? "sign an approval" : "end an approval; one rejection is enough")
      .argument("<id>", "the approval's id")
      .requiredOption("--key <file>", "your own approver key")
      .action(handler((invocation: Invocation<{ key: string }>) => sign(invocation, vote)));
  }
  approvals
    .command("keygen")
    .description("make an approver's key, and print only its public half, for the policy")
    .requiredOption("--name <name>", "the approver's name")
    .option("--out <file>", "where the private half goes (default: NAME.approver-key)")
    .action(handler(keygen));
}

async function list({ home, options, print }: Invocation<{ all?: boolean }>): Promise<void> {
  const wanted = readApprovals(home).filter(({ state }) => options.all || isOpen(state));
  const shown = await Promise.all(wanted.reverse().map((approval) => describe(home, approval)));
  print(shown, () =>
    shown.length > 0 ? shown.flatMap(linesOf) : [options.all ? "No approvals." : "No open approvals."],
  );
}

async function sign({ home, args: [id], options, print }: Invocation<{ key: string }>, vote: Vote): Promise<void> {
  const approver = parseApprover(await readText(options.key, 4096), options.key);
  const find = (): Standing => {
    const found = readApprovals(home).find(({ request }) => request.id === id);
    if (found) return found;
    throw new LedgerError("not_found", 'there is no such approval. "ledger approvals list" shows their ids.');
  };
  const { request, state, votes } = find();
  const { name, text } = approver.verifier;
  if (!isOpen(state))
    throw new LedgerError(
      "approval_refused",
      `${id} is ${state}, so it takes no more signatures. "ledger approvals list" shows the open ones.`,
    );
  if (!request.approvers.includes(text)) {
    throw new LedgerError(
      "approval_refused",
      `the policy does not list this key of ${name}. Use another, or add ${text} to approvals.approvers and seal it.`,
    );
  }
  if (votes.get(text) === vote) say(`${name} has already signed, and counts once.`);
  else await logRecord(home, signedEvent(request.id, signVote(request, vote, approver)));
  const shown = await describe(home, find());
  print(shown, () => linesOf(shown));
}

function keygen({ options, print }: Invocation<{ name: string; out?: string }>): void {
  const { signer, text } = newApprover(options.name);
  const path = options.out ?? `${options.name}.approver-key`;
  try {
    if (!createOnce(path, text)) throw new Error("it exists");
  } catch (error) {
    throw new LedgerError("file_unwritable", `cannot write ${path} (${messageOf(error)}). Choose another with --out.`);
  }
  say(`Wrote ${path}. Keep it where no agent can read it, and add this key to approvals.approvers in the policy:`);
  print({ path, key: signer.verifier.text }, () => [signer.verifier.text]);
}

type Standing = ReturnType<typeof readApprovals>[number];

const isOpen = (state: string): boolean => state === "pending" || state === "approved";

function readApprovals(home: Home) {
  const evidence = openEvidence(home);
  const policyDigest = readRecords(evidence, policyFold)?.digest;
  return [...readRecords(evidence, approvalFold).values()].map((approval) => ({
    ...approval,
    state: approvalState(approval, policyDigest, Date.now()),
  }));
}

async function describe(home: Home, { request, entry, state, votes, usedBy }: Standing) {
  const { id, agent, actionId, tool, actionClass, commands, quorum } = request;
  const by = (vote: Vote): string[] =>
    [...votes].filter(([, given]) => given === vote).map(([key]) => key.slice(0, key.indexOf("+")));
  const signatures = { quorum, approvedBy: by("approve"), rejectedBy: by("reject") };
  const rest = {
    expiresAt: new Date(request.expiresAt).toISOString(),
    usedBy: usedBy ?? null,
    machine: entry.machine,
    preview: (isOpen(state) ? await sealedPreview(home, entry) : undefined) ?? null,
  };
  return { id, state, agent, actionId, tool, actionClass, commands, ...signatures, ...rest };
}

async function sealedPreview(home: Home, entry: Entry): Promise<Preview | undefined> {
  const [content] = entry.event.content ?? [];
  const reading =
    content && (await openVaultReader(home, openEvidence(home), process.env[passphraseVariable])).read(entry, content);
  return reading?.state === "present" ? previewShape.safeParse(parsedJson(reading.bytes)).data : undefined;
}

function linesOf(approval: Awaited<ReturnType<typeof describe>>): string[] {
  const { id, state, agent, tool, actionClass, commands, quorum, approvedBy, rejectedBy, expiresAt, preview } =
    approval;
  const cut = preview?.truncated ? " … (cut short: the rest is not shown)" : "";
  const details = [
    `${agent}${approval.machine ? ` on ${approval.machine}` : ""} calls ${tool} (${[actionClass, ...commands].join(", ")})`,
    ...(preview ? [`in ${preview.cwd}`, `with ${preview.input}${cut}`] : []),
    ...(!preview && isOpen(state) ? ["Its input cannot be shown: the vault is locked, or does not have it."] : []),
    ...(approvedBy.length > 0 ? [`approved by ${approvedBy.join(", ")}`] : []),
    ...(rejectedBy.length > 0 ? [`rejected by ${rejectedBy.join(", ")}`] : []),
  ];
  return [
    `${paint("bold", id)}  ${state}  ${approvedBy.length} of ${quorum}  expires ${expiresAt}`,
    ...details.map((line) => `  ${plain(line)}`),
  ];
}
