import type { Command } from "commander";
import * as z from "zod/mini";
import { createOnce } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { readText } from "../../infra/user-files.js";
import { describeApproval, describeInFull, listApprovals, type Sources } from "../../ledger/approvals/describe.js";
import { type ApprovalView, approvalViewShape } from "../../ledger/approvals/view.js";
import { approvalById, objectionTo } from "../../ledger/approvals/voting.js";
import { openEvidence, readRecords } from "../../ledger/evidence.js";
import { newApprover, parseApprover } from "../../ledger/keys/approver.js";
import { approvalFold, signedEvent, signVote, type Vote, votes } from "../../ledger/state/approvals.js";
import { teamFold } from "../../ledger/state/machines.js";
import { policyFold } from "../../ledger/state/policy.js";
import { passphraseVariable } from "../../ledger/vault/key.js";
import { openVaultReader } from "../../ledger/vault/reader.js";
import { LedgerError, messageOf } from "../../proto/errors.js";
import { handler, type Invocation, usage } from "../invocation.js";
import { briefLines, fullLines } from "../output/approval.js";
import { confirm } from "../output/confirm.js";
import { say } from "../output/terminal.js";
import { logRecord } from "../services/control.js";
import { acting, joinedOf, reading } from "../signed-in.js";

interface VoteOptions {
  key?: string;
  yes?: boolean;
}

export function register(program: Command): void {
  const approvals = program.command("approvals").description("see and answer calls that wait for a person's approval");
  approvals
    .command("list")
    .description("list the requests that are waiting, or approved but not yet used")
    .option("--all", "also list those that were used, rejected or have expired")
    .action(handler(list));
  approvals
    .command("show")
    .description("show one request: the call, who asks, and what led to it")
    .argument("<id>", "the approval's id")
    .action(handler(show));
  for (const vote of votes) {
    approvals
      .command(vote)
      .description(vote === "approve" ? "sign in, see the call, and approve it" : "reject a call")
      .argument("<id>", "the approval's id")
      .option(
        "--key <file>",
        "on the ledger's own machine, sign with a key that the policy lists, instead of signing in",
      )
      .option("--yes", "do not ask before approving")
      .action(handler((invocation: Invocation<VoteOptions>) => answer(invocation, vote)));
  }
  approvals
    .command("keygen")
    .description("make a key file for an approver")
    .requiredOption("--name <name>", "the approver's name")
    .option("--out <file>", "where the private half goes (default: NAME.approver-key)")
    .action(handler(keygen));
}

async function list({ home, options: { all = false }, print }: Invocation<{ all?: boolean }>): Promise<void> {
  const { server } = reading(home) ?? {};
  let views: ApprovalView[];
  if (server) {
    const shape = z.object({ approvals: z.array(approvalViewShape), more: z.number() });
    const { approvals, more } = await server.ask(`/api/v1/approvals${all ? "?all=1" : ""}`, shape);
    if (more > 0) say(`These are the newest ${approvals.length}. The server has ${more} more.`);
    views = approvals;
  } else {
    const sources = await sourcesIn(home);
    views = listApprovals(sources, all).map((approval) => describeApproval(sources, approval));
  }
  print(views, () => (views.length > 0 ? views.flatMap(briefLines) : [all ? "No approvals." : "No open approvals."]));
}

async function show({ home, args: [id = ""], print }: Invocation<unknown>): Promise<void> {
  const view = await (reading(home)?.server.ask(pathOf(id), approvalViewShape) ?? viewIn(home, id));
  print(view, () => fullLines(view));
}

async function answer({ home, args: [id = ""], options, print }: Invocation<VoteOptions>, vote: Vote): Promise<number> {
  const { key, yes = false } = options;
  const view = await (key === undefined ? voteAsPerson(home, id, vote, yes) : voteWithKey(home, id, vote, key));
  if (view) print(view, () => (key === undefined ? briefLines(view) : fullLines(view)));
  else say("Nothing was approved.");
  return view ? 0 : 1;
}

function voteAsPerson(home: Home, id: string, vote: Vote, yes: boolean): Promise<ApprovalView | undefined> {
  const path = pathOf(id);
  return acting(home, async (server) => {
    const view = await server.ask(path, approvalViewShape);
    const objection = vote === "approve" ? view.cannotApprove : view.cannotReject;
    if (objection) throw new LedgerError("approval_refused", objection);
    if (vote === "approve") {
      process.stderr.write(`${fullLines(view).join("\n")}\n\n`);
      if (!yes && !(await confirm("Approve this call?"))) return undefined;
    }
    return server.ask(`${path}/votes`, approvalViewShape, { body: { vote, previewId: view.previewId } });
  });
}

async function voteWithKey(home: Home, id: string, vote: Vote, path: string): Promise<ApprovalView> {
  if (joinedOf(home))
    throw usage("--key works only on the server. Leave it out to sign in, if the policy has approvals.people.");
  const approver = parseApprover(await readText(path, 4096), path);
  const { name, text: key } = approver.verifier;
  const sources = await sourcesIn(home);
  const approval = approvalById(sources, id);
  const objection = objectionTo(vote, { key }, approval, describeApproval(sources, approval));
  if (objection) throw new LedgerError("approval_refused", objection);
  if (approval.votes.get(key) === vote) say(`${name} has already signed, and counts once.`);
  else await logRecord(home, signedEvent(id, signVote(approval.request, vote, approver)));
  return viewIn(home, id);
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

function pathOf(id: string): string {
  if (/^apr_\w{1,64}$/.test(id)) return `/api/v1/approvals/${id}`;
  throw new LedgerError("not_found", 'there is no such approval. "ledger approvals list" shows their ids.');
}

async function viewIn(home: Home, id: string): Promise<ApprovalView> {
  const sources = await sourcesIn(home);
  return describeInFull(sources, approvalById(sources, id));
}

async function sourcesIn(home: Home): Promise<Sources> {
  const evidence = openEvidence(home);
  return {
    home,
    evidence,
    approvals: readRecords(evidence, approvalFold),
    policyDigest: readRecords(evidence, policyFold)?.digest,
    team: readRecords(evidence, teamFold),
    vault: await openVaultReader(home, evidence, process.env[passphraseVariable]),
    showsInput: true,
  };
}
