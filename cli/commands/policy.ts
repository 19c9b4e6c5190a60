import { existsSync } from "node:fs";
import { type Command, Option } from "commander";
import { replaceFileSync } from "../../infra/files.js";
import { createHome } from "../../infra/home.js";
import { defaultPolicy } from "../../ingest/edge/gate/default-policy.js";
import { parsePolicy } from "../../ingest/edge/gate/policy.js";
import { firstSteps, noPolicy, policyPath, readPolicyFile, sealedPolicy } from "../../ingest/edge/gate/policy-file.js";
import { plainDigest } from "../../ledger/digests.js";
import { ensureKeyring } from "../../ledger/keys/keyring.js";
import { refuseLinked } from "../../ledger/keys/public-keys.js";
import { hookProviderIds } from "../../ledger/state/installs.js";
import { policyEvent } from "../../ledger/state/policy.js";
import { LedgerError } from "../../proto/errors.js";
import { parseAgent } from "../../proto/ids.js";
import { isoTime } from "../../proto/time.js";
import { handler, type Invocation } from "../invocation.js";
import { namesIn } from "../names.js";
import { plain, printLines, say } from "../output/terminal.js";
import { emailsIn, People, withPseudonyms } from "../people.js";
import { logRecord } from "../services/control.js";
import { sinceOption } from "../subject.js";
import { mentionMissingApprovers } from "./policy-approvers.js";
import { driftLine, policyDrift } from "./policy-drift.js";
import { explain } from "./policy-explain.js";
import { replay, summarizeBeforeSealing } from "./policy-replay.js";
import { policyStatusOf, statusLines } from "./policy-status.js";
import { testCases } from "./policy-test.js";

export function register(program: Command): void {
  const policy = program.command("policy").description("write and test the rules for what agents may do");
  policy
    .command("init")
    .description("write a default policy.yaml in the ledger's folder")
    .option("--force", "replace the file if there is one")
    .action(handler(init));
  policy.command("seal").description("check policy.yaml, sign it and put it in force").action(handler(seal));
  policy.command("show").description("print the policy in force, with any freezes and spending").action(handler(show));
  const provider = new Option("--provider <client>", "judge as this client's hook would").choices(hookProviderIds);
  const otherPolicy = new Option("--policy <file>", "try this file instead of policy.yaml");
  policy
    .command("explain")
    .description("show what policy.yaml says of a command, without running it")
    .argument("<command...>", "after --: a command, in quotes if it has pipes or variables, or a tool and its input")
    .option("--agent <agent>", "for rules that name agents", parseAgent)
    .addOption(provider)
    .option("--person <email>", "for rules that name people")
    .action(handler(explain));
  policy
    .command("test")
    .description("check policy.yaml against a file of cases")
    .argument("<file>", "JSON Lines or YAML of { command } or { tool, input }, each with an optional expect")
    .option("--agent <agent>", "for rules that name agents", parseAgent)
    .option("--person <email>", "for rules that name people")
    .addOption(provider)
    .addOption(otherPolicy)
    .action(handler(testCases));
  policy
    .command("replay")
    .description("list past calls that policy.yaml would rule differently")
    .addOption(sinceOption())
    .option("--agent <agent>", "only this agent's recorded calls, or the agent that transcripts count as", parseAgent)
    .option("--transcripts [path]", "read the clients' transcripts, or these, instead of recorded details")
    .addOption(otherPolicy)
    .action(handler(replay));
}

function init({ home, options, print }: Invocation<{ force?: boolean }>): void {
  const path = policyPath(home);
  const written = options.force === true || !existsSync(path);
  createHome(home);
  if (written) replaceFileSync(path, defaultPolicy);
  print({ path, written }, () => [
    plain(written ? `Wrote ${path}.` : `${path} exists, and is unchanged. --force replaces it with the default.`),
    'Review it, then run "ledger policy seal" to put it in force.',
  ]);
}

async function seal({ home, json, print }: Invocation<unknown>): Promise<void> {
  const path = policyPath(home);
  refuseLinked(home);
  const written = await readPolicyFile(home);
  if (written === undefined) throw new LedgerError("policy_missing", `there is no ${path}. ${firstSteps}`);
  const { budgets } = parsePolicy(written, path);
  const { auditor } = ensureKeyring(home);
  const people = emailsIn(written).length > 0 ? await People.of(home) : undefined;
  const text = await withPseudonyms(written, async (email) => people?.ensure(email));
  const before = sealedPolicy(home);
  const changed = before?.text !== text;
  const tell = json ? say : (line: string) => printLines([line]);
  const replayed = changed ? await summarizeBeforeSealing(home, parsePolicy(text, path), tell) : null;
  const index =
    before && !changed ? before.index : await logRecord(home, policyEvent(text, budgets.length > 0, auditor));
  const digest = plainDigest(text);
  mentionMissingApprovers(home, parsePolicy(text, path));
  print({ path, digest, index, changed, replay: replayed }, () => [
    changed
      ? `Sealed the policy as entry ${index} (${digest}). It is in force.`
      : `The policy is already sealed, as entry ${index} (${digest}).`,
  ]);
}

async function show({ home, json, print }: Invocation<unknown>): Promise<number> {
  const sealed = sealedPolicy(home);
  if (!sealed) throw await noPolicy(home);
  const problem = await policyDrift(home);
  const { text, digest, index } = sealed;
  const sealedAt = isoTime(sealed.sealedAtMicros);
  const status = policyStatusOf(home, sealed);
  // The text alone goes to stdout, so that it can be put back in the file.
  if (json)
    print(
      { state: problem?.code ?? "in_force", path: policyPath(home), digest, index, sealedAt, text, ...status },
      () => [],
    );
  else {
    process.stdout.write(process.stdout.isTTY ? text.replace(/[^\n]+/g, plain) : text);
    for (const line of [
      `Sealed ${sealedAt} as entry ${index} (${digest}).`,
      ...statusLines(status, await namesIn(home)),
    ])
      say(line);
  }
  if (problem) say(driftLine(problem));
  return problem ? 1 : 0;
}
