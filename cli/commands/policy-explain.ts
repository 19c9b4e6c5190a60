import { hookProviders } from "../../adapters/hooks/providers.js";
import { providerOf, shellUse, toolUse, trialJudge } from "../../adapters/hooks/trial/ruling.js";
import { rootsOf } from "../../ingest/edge/gate/places.js";
import { noPolicy, sealedPolicy } from "../../ingest/edge/gate/policy-file.js";
import type { ToolUse } from "../../ingest/edge/hooks/provider.js";
import { callOf } from "../../ingest/edge/hooks/tool-call.js";
import { commandLineOf } from "../../ingest/edge/shell/quoting.js";
import { parseLine } from "../../ingest/edge/transcripts/facts.js";
import type { HookProviderId } from "../../ledger/state/installs.js";
import { type Invocation, usage } from "../invocation.js";
import { riskSign } from "../output/marks.js";
import { tableLines } from "../output/rows.js";
import { counted, paint, plain, say } from "../output/terminal.js";
import { policyDrift } from "./policy-drift.js";
import { policyOnTrial, type TrialOptions } from "./policy-test.js";

const styles = { allow: "green", ask: "yellow", steer: "yellow", deny: "red" } as const;

/** Judges a call as a client's hook would, with this folder as the project. */
export async function explain({ home, args, options, print }: Invocation<TrialOptions>): Promise<void> {
  const { policy, person } = await policyOnTrial(home, options);
  const [sealed, drift] = [sealedPolicy(home), await policyDrift(home)];
  if (!sealed) say(`For now every call is denied: ${(await noPolicy(home)).message}`);
  else if (drift)
    say('This is what the file would say. The sealed policy, which differs, is in force until "ledger policy seal".');

  const cwd = process.cwd();
  const { provider, use } = meantBy(args, options.provider);
  const call = { ...callOf(use, options.agent ?? provider, cwd, cwd), person };
  const judge = trialJudge(policy, rootsOf(home));
  const {
    ruling,
    reasons,
    message,
    nativeAllow,
    alerts,
    steps: judged,
  } = judge({ provider, call, isUnreadable: use.isUnreadable });
  const steps = judged.map(({ name, actionClass, ruling, reason, quorum = null }) => ({
    name,
    actionClass,
    ruling,
    reason,
    quorum,
  }));
  const rows = steps.map(({ name, actionClass, ruling, reason, quorum }) => [
    name,
    actionClass,
    quorum ? `${ruling} (needs ${counted(quorum, "approval")})` : ruling,
    reason,
  ]);
  print({ ruling, reasons, message, nativeAllow, inForce: Boolean(sealed) && !drift, steps, alerts }, () => [
    paint(styles[ruling], ruling) + (ruling === "allow" ? "" : `: ${plain(message)}`),
    "",
    ...tableLines({ columns: ["step", "class", "ruling", "rule"], rows }),
    ...alerts.flatMap(({ rule, severity, explanation }) => [
      "",
      plain(`${riskSign} Alert ${rule} (${severity}): ${explanation}`),
    ]),
  ]);
}

/** A shell command, or a tool's name with its input: JSON, or the one path or URL that it takes. */
function meantBy(
  args: readonly string[],
  chosen: HookProviderId | undefined,
): { provider: HookProviderId; use: ToolUse } {
  const [, tool = "", rest = ""] = /^(\S+)\s*(.*)$/s.exec(args.join(" ")) ?? [];
  const owner = providerOf(tool);
  const provider = chosen ?? owner ?? "claude-code";
  const json = rest.startsWith("{") ? parseLine(rest) : undefined;
  // A few tools are named like programs, such as `replace` and `sleep`.
  const isTool = tool.startsWith("mcp__") || (owner !== undefined && (json !== undefined || /[A-Z_]/.test(tool)));
  const { shell, writes, reads, urls } = hookProviders[provider].tools[tool] ?? {};
  const key = [shell, writes, reads, urls].find((pick) => typeof pick === "string");
  if (isTool && !json && key === undefined && rest !== "")
    throw usage(`give the input of ${tool} as JSON, as in: ledger policy explain -- ${tool} '{"path": "src"}'.`);
  // One argument is a whole command line. Several were split by the user's shell, so their quotes are put back.
  const use = isTool
    ? toolUse(provider, tool, json ?? (key === undefined || rest === "" ? {} : { [key]: rest }))
    : shellUse(chosen ?? "claude-code", args.length === 1 ? (args[0] ?? "") : commandLineOf(args));
  if (!use) throw usage(`${provider} has no shell tool. Name a tool, and give its input as JSON.`);
  return { provider: isTool ? provider : (chosen ?? "claude-code"), use };
}
