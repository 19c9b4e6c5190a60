import { readCases } from "../../adapters/hooks/trial/cases.js";
import { providerOf, shellUse, toolUse, trialJudge } from "../../adapters/hooks/trial/ruling.js";
import type { Home } from "../../infra/home.js";
import { readText } from "../../infra/user-files.js";
import { defaultPolicy } from "../../ingest/edge/gate/default-policy.js";
import { rootsOf } from "../../ingest/edge/gate/places.js";
import { type Policy, parsePolicy } from "../../ingest/edge/gate/policy.js";
import { policyPath, readPolicyFile, sealedPolicy } from "../../ingest/edge/gate/policy-file.js";
import { callOf } from "../../ingest/edge/hooks/tool-call.js";
import type { HookProviderId } from "../../ledger/state/installs.js";
import { type Invocation, usage } from "../invocation.js";
import { clipped } from "../output/figures.js";
import { tableLines } from "../output/rows.js";
import { counted, paint, plain, say } from "../output/terminal.js";
import { asSealedFor } from "../people.js";

export interface TrialOptions {
  agent?: string;
  person?: string;
  provider?: HookProviderId;
  policy?: string;
}

/** The file that was named, else policy.yaml, else the policy in force, else the default. */
export async function policyOnTrial(
  home: Home,
  { policy: path, person: given }: TrialOptions,
): Promise<{ policy: Policy; person: string | undefined }> {
  const found =
    path === undefined ? ((await readPolicyFile(home)) ?? sealedPolicy(home)?.text) : await readText(path, 1024 * 1024);
  if (found === undefined) say("There is no policy yet, so this is what the default would say.");
  const parse = (text: string): Policy => parsePolicy(text, path ?? policyPath(home));
  // An error's place is in the file as it was written.
  const written = parse(found ?? defaultPolicy);
  const { text, person } = await asSealedFor(home, found ?? "", given);
  return { policy: text === (found ?? "") ? written : parse(text), person };
}

export async function testCases({ home, args, options, print }: Invocation<TrialOptions>): Promise<number> {
  const cases = await readCases(args[0] ?? "");
  const { policy, person } = await policyOnTrial(home, options);
  const judge = trialJudge(policy, rootsOf(home));
  const folder = process.cwd();
  const problems: string[] = [];
  const results = cases.map(({ name, command, tool, input = {}, expect, alert, session, output, ...given }) => {
    const provider = given.provider ?? options.provider ?? providerOf(tool ?? "") ?? "claude-code";
    const use = tool === undefined ? shellUse(provider, command ?? "") : toolUse(provider, tool, input);
    if (!use) throw usage(`${provider} has no shell tool. Give "tool" and "input" instead of "command".`);
    const call = { ...callOf(use, given.agent ?? options.agent ?? provider, folder, folder), person, input: use.input };
    const judged = judge({ provider, call, isUnreadable: use.isUnreadable, sessionId: session, output });
    const { ruling, reasons, message } = judged;
    const alerts = judged.alerts.map(({ rule, severity }) => ({ rule, severity }));
    const isRuled = expect === undefined || (expect === "stop" ? ruling !== "allow" : ruling === expect);
    const isRaised =
      alert === undefined || (alert === "none" ? alerts.length === 0 : alerts.some(({ rule }) => rule === alert));
    const passed = expect === undefined && alert === undefined ? null : isRuled && isRaised;
    const problem = isRuled
      ? `Expected the alert ${alert}, got ${alerts.map(({ rule }) => rule).join(", ") || "none"}.`
      : `Expected ${expect}, got ${ruling}. ${message}`;
    if (passed === false) problems.push(problem);
    const subject = name ?? command ?? `${tool} ${JSON.stringify(input)}`;
    return { name: clipped(subject, 200), ruling, reasons, message, alerts, expect: expect ?? null, passed };
  });

  const failures = results.filter(({ passed }) => passed === false);
  const passed = results.filter((result) => result.passed).length;
  print({ passed, failed: failures.length, results }, () => {
    const open = results.filter((result) => result.passed === null);
    const rows = open.map(({ ruling, reasons, alerts, name }) => [
      ruling,
      [...new Set([...reasons, ...alerts.map(({ rule }) => `alert:${rule}`)])].join(", "),
      clipped(name, 80),
    ]);
    return [
      ...(rows.length > 0 ? [...tableLines({ columns: ["ruling", "reasons", "case"], rows }), ""] : []),
      ...failures.flatMap((failure, place) => [
        `${paint("red", "FAIL")} case ${results.indexOf(failure) + 1}: ${plain(failure.name)}`,
        `     ${plain(problems[place] ?? "")}`,
      ]),
      `${counted(results.length, "case")}: ${passed} passed, ${failures.length} failed, ${open.length} with no expectation.`,
    ];
  });
  return failures.length > 0 ? 1 : 0;
}
