import { answerOf } from "../../ingest/edge/gate/answer.js";
import { defaultPolicy } from "../../ingest/edge/gate/default-policy.js";
import { judgeCall } from "../../ingest/edge/gate/judge.js";
import { rootsOf } from "../../ingest/edge/gate/places.js";
import { parsePolicy } from "../../ingest/edge/gate/policy.js";
import { policyPath, policyProblem, readPolicyFile, sealedPolicy } from "../../ingest/edge/gate/policy-file.js";
import { commandLineOf } from "../../ingest/edge/shell/quoting.js";
import type { Invocation } from "../invocation.js";
import { tableLines } from "../output/rows.js";
import { paint, plain, say } from "../output/terminal.js";

const styles = { allow: "green", ask: "yellow", steer: "yellow", deny: "red" } as const;

/** Judges a command as Claude Code's Bash tool would hand it over, with this folder as the project. */
export async function explain({ home, args, options, print }: Invocation<{ agent?: string }>): Promise<void> {
  const text = await readPolicyFile(home);
  const policy = parsePolicy(text ?? defaultPolicy, policyPath(home));
  const problem = await policyProblem(home, sealedPolicy(home));
  if (problem)
    say(
      `This is what ${text === undefined ? "the default policy" : "the file"} would say. For now every call is denied: ${problem.message}`,
    );

  const cwd = process.cwd();
  const call = {
    agent: options.agent ?? "",
    name: "Bash",
    // One argument is a whole command line. Several were split by the user's shell, so their quotes are put back.
    shell: args.length === 1 ? args[0] : commandLineOf(args),
    cwd,
    projectRoot: cwd,
    reads: [],
    writes: [],
    urls: [],
  };
  const judged = judgeCall(policy, { ...call, actionClass: "unclassified" }, rootsOf(home));
  const { ruling, decision, message, nativeAllow } = answerOf(judged, judged, {});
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
    quorum ? `${ruling} (quorum ${quorum})` : ruling,
    reason,
  ]);
  print({ ruling, reasons: decision.reasons, message, nativeAllow, inForce: !problem, steps }, () => [
    paint(styles[ruling], ruling) + (ruling === "allow" ? "" : `: ${plain(message)}`),
    "",
    ...tableLines({ columns: ["step", "class", "outcome", "rule"], rows }),
  ]);
}
