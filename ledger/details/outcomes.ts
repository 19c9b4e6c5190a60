// How an action ended, and why it was refused, in the words that a person would use.
import type { Entry } from "../../proto/entry.js";
import type { Action } from "../lifecycle/action.js";

/** The cause of a note of what the gate would have ruled, in warn mode. Its name lists the reasons. */
export const warningCauses = { deny: "would_deny", ask: "would_ask", steer: "would_steer" } as const;

/** The causes of an outcome that say that the tool itself never started, or refused its input. */
export const idleCauses = ["stopped", "invalid_call", "tool_error"] as const;

/** Whether an action may have touched what it named. */
export function mayHaveActed({ state, outcome }: Action): boolean {
  return state !== "denied" && !idleCauses.some((cause) => cause === outcome?.event.cause);
}

const endings = new Map([
  ["background", "started in the background"],
  ["stopped", "stopped before it reported a result"],
  ["interrupted", "interrupted"],
  ["cancelled", "cancelled"],
  ["invalid_call", "refused by the client as invalid"],
  ["no_exit_code", "ran, with no exit code reported"],
  ["turn_ended", "never reported a result"],
  ["session_ended", "never reported a result"],
  ["no_result", "never reported a result"],
  ["tool_error", "failed"],
  ["unreachable", "could not be reached"],
  ["name_unresolved", "its name could not be resolved"],
]);

/** Nothing for an action that simply completed. */
export function endingOf({ state, outcome }: Action): string | undefined {
  if (!outcome) return "no result yet";
  const { cause, process } = outcome.event;
  if (state === "denied") return "denied";
  if (process?.signal) return `ended by ${process.signal}`;
  if (process?.exitCode) return `exit ${process.exitCode}`;
  if (state === "completed") return undefined;
  const ending = state === "failed" ? "failed" : "result unknown";
  return endings.get(cause ?? "") ?? (cause ? `${ending} (${cause.replaceAll("_", " ")})` : ending);
}

const grounds = new Map([
  ["secret_path", "it reads a file that the policy keeps secret"],
  ["protected_path", "it changes the ledger, its hooks or another protected file"],
  ["path_not_allowed", "the policy does not allow that path"],
  ["host_not_allowed", "the policy does not allow that host"],
  ["program_not_allowed", "the policy does not allow that program"],
  ["tool_not_allowed", "the policy does not allow that tool"],
  ["shell_syntax", "the command is not valid shell syntax"],
  ["shell_bound", "the command is too large to review"],
  ["program_undetermined", "the program's name could not be known beforehand"],
  ["code_undetermined", "it runs code that could not be seen beforehand"],
  ["terminal_input", "it would run whatever is typed at its terminal, which the client does not report"],
  ["target_undetermined", "what it writes or deletes could not be known beforehand"],
  ["ask_unsupported", "it needs a person's approval, and this client cannot ask for one"],
  ["approved", "it had every approval that it needed"],
  ["approval_rejected", "an approver rejected it"],
  ["approval_timeout", "nobody approved it in time"],
  ["approval_pending", "it needs an approval that it does not have yet"],
  ["approval_offline", "it needs an approval, and the ledger was out of reach"],
  ["approval_too_large", "it is too large to show to an approver"],
  ["address_not_allowed", "it leads to a loopback, private or link-local address that the policy does not name"],
  ["ledger_port", "that port is the ledger's own"],
  ["frozen", "the agent was frozen"],
  ["budget_exhausted", "a budget in the policy was used up"],
  ["maturity_too_low", "the agent's attested maturity was below the policy's minimum"],
  ["assurance_too_low", "the agent's attested assurance was below the policy's minimum"],
  ["policy_missing", "no policy was sealed"],
  ["policy_unsealed", "the policy had been written but not sealed"],
  ["policy_invalid", "the policy's file had a mistake, and no policy was sealed"],
  ["policy_stale", "the machine had not heard from its server for longer than the policy allows"],
  ["machine_revoked", "the machine had been removed from the team"],
  ["ledger_unavailable", "the ledger was out of reach"],
  ["gate_failed", "the gate had an error of its own"],
  ["payload_unreadable", "the hook could not read the call"],
  ["ledger_down", "the ledger was not running"],
  ["ledger_timeout", "the ledger did not answer in time"],
  ["ledger_error", "the ledger could not decide"],
  ["lease_invalid", "the hook's lease was not valid"],
  ["handler_failed", "the hook's handler failed"],
]);

const warnedOf = new Map<string | undefined, string>([
  [warningCauses.ask, "held it for approval"],
  [warningCauses.steer, "told the agent to do it another way"],
]);

/** A sentence on why an action was refused or held, or in warn mode would have been. */
export function explanationOf(action: Action, notes: readonly Entry[]): string | undefined {
  const decision = action.entries.findLast(({ event }) => event.decision && event.decision.ruling !== "allow");
  const reasons = decision?.event.decision?.reasons ?? [];
  if (action.state === "denied") {
    const approvalId = reasons[0] === "approval_rejected" ? decision?.event.decision?.approvalId : undefined;
    const who = approvalId ? ` "ledger approvals show ${approvalId}" says who.` : "";
    return `Denied because ${groundOf([...reasons, action.outcome?.event.cause ?? ""])}.${who}`;
  }
  const asking = reasons.filter((reason) => reason !== "approval_pending");
  if (decision) return `Held for a person's approval because ${groundOf(asking)}.`;
  const warning = notes.find(({ event }) => Object.values<unknown>(warningCauses).includes(event.cause))?.event;
  const verb = warnedOf.get(warning?.cause) ?? "denied it";
  return warning && `In control mode the gate would have ${verb}, because ${groundOf(warning.name?.split(" ") ?? [])}.`;
}

/** Why a ruling or a refusal was given, in words that follow "because". */
export function groundOf(reasons: readonly string[]): string {
  // That a client cannot be steered says nothing of the call.
  const reason = reasons.find((one) => one && one !== "steer_unsupported");
  if (reason === undefined) return "of a reason that its source did not give";
  const [, type, name] = /^(rule|class|alert):(.+)$/.exec(reason) ?? [];
  if (type === "alert") return `of the detection "${name}"`;
  if (type) return type === "rule" ? `of the policy's rule "${name}"` : `of the policy for ${name} actions`;
  return grounds.get(reason) ?? `of "${reason.replaceAll("_", " ")}"`;
}
