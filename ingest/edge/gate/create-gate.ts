// Combines the policy, freezes, budgets and approvals into one gate, using the records that this edge knows.
import { report } from "../../../infra/report.js";
import type { Claim } from "../../../ledger/budgets/claim.js";
import { chargeOf } from "../../../ledger/budgets/spending.js";
import { attestationFold } from "../../../ledger/state/attestations.js";
import { freezeFold, freezeOf, frozenError } from "../../../ledger/state/freezes.js";
import { policyFold } from "../../../ledger/state/policy.js";
import { hasCode, LedgerError } from "../../../proto/errors.js";
import type { CallMonitor } from "../alerts/call-monitor.js";
import type { Edge } from "../context.js";
import type { ModelGuard } from "../gateway/guard.js";
import { answerOf, controlsUnder, withinControls } from "./answer.js";
import { limitsOn, unmetMinimums } from "./caller-limits.js";
import { denial, type Finding, refusal, strictestFirst } from "./findings.js";
import type { Gate, GateAnswer, Patience, ProviderControls, ToolCall } from "./gate.js";
import type { Policy } from "./policy.js";
import { noPolicy, policyOf } from "./policy-file.js";
import { Quorum, waitEnd } from "./quorum.js";

export type Control = Gate & ModelGuard;

/**
 * How long a finished model call is reported along with claims. By then it is in the log, unless the ledger is down.
 */
const finishedMillis = 60_000;

export function createGate(edge: Edge, monitor: Pick<CallMonitor, "judge">): Control {
  const { home, state, transport } = edge;
  const { person, machine } = edge.identity;
  const policies = state.follow(policyFold);
  const freezes = state.follow(freezeFold);
  const attestations = state.follow(attestationFold);
  const quorum = new Quorum(edge);
  let finished: (Claim["finished"][number] & { at: number })[] = [];
  let hasDrained = false;

  /** The policy in force, and any reason to stop all of an agent's calls: a freeze, or records that are too old. */
  async function stateOf(agent: string) {
    const known = await policies.current();
    // This may refresh the records, as after a laptop's sleep, so the freezes and the policy are read after it.
    const doubt = await state.doubt(known ? policyOf(known).offline : Number.POSITIVE_INFINITY);
    const freeze = freezeOf(await freezes.current(), { agent, person, machine }, Date.now());
    return { sealed: await policies.current(), stop: freeze ? frozenError(freeze, person !== undefined) : doubt };
  }

  async function claim(policy: Policy, asked: Omit<Claim, "limits" | "finished">): Promise<void> {
    const limits = limitsOn(policy, { agent: asked.agent, person }, asked.calls);
    finished = finished.filter(({ at }) => Date.now() - at < finishedMillis);
    if (limits.length > 0 || asked.approvalId) await transport.claim({ ...asked, limits, finished });
  }

  async function rule(
    call: ToolCall,
    controls: ProviderControls,
    isBinding: boolean,
    patience: Patience = { seconds: 0 },
  ): Promise<GateAnswer> {
    const { agent, actionId } = call;
    const isHeld = patience.heldSince !== undefined;
    const { sealed, stop } = await stateOf(agent);
    const policyDigest = sealed?.digest;
    const stops = [stop, sealed ? undefined : await noPolicy(home)].flatMap((error) => (error ? [refusal(error)] : []));
    if (!sealed || stops.length > 0) return answerOf(stops, [], { policyDigest });

    const policy = policyOf(sealed);
    const { steps } = monitor.judge(policy, call);
    const classes = steps.map((step) => step.actionClass);
    let findings: Finding[] = [
      ...steps,
      ...unmetMinimums(policy, agent, classes, await attestations.current(), Date.now()),
    ];
    const [strictest] = strictestFirst(findings);
    const waits = policy.approvals.wait !== undefined && (isHeld || patience.seconds > 0);
    const asking = strictest?.ruling === "ask" && (strictest.quorum || waits) ? strictest : undefined;
    // The log allows only an allow or a denial after a hold.
    const answerable = isHeld ? { ask: false, steer: false } : controls;
    if (!asking) findings = withinControls(findings, isBinding ? answerable : controlsUnder(policy, controls));
    if (!isBinding || findings.some(({ ruling }) => ruling === "deny" || ruling === "steer"))
      return answerOf(findings, steps, { policyDigest });

    const spend = (approvalId?: string): Promise<void> =>
      claim(policy, { agent, actionId, calls: "toolCalls", approvalId, sessionId: approvalId && call.sessionId });
    try {
      if (!asking) return await spend().then(() => answerOf(findings, steps, { policyDigest }));
      const waitUntil = waits ? waitEnd(policy, patience, Date.now()) : undefined;
      const need = { asking, steps, policy, policyDigest: sealed.digest, waitUntil, isHeld, spend };
      const { finding, approvalId } = await quorum.settle(call, need);
      const all = finding.ruling === "allow" ? [finding] : [finding, ...findings];
      const answer = answerOf(all, steps, { policyDigest, approvalId });
      // The first "held" is sent without a pause, because a handler retries through a restart only once it has had one.
      if (finding.ruling === "ask") return { ...answer, held: isHeld ? quorum.pause(waitUntil ?? 0) : async () => {} };
      // An approver has allowed this call, so skip the client's own prompt. Unattended, the client would refuse it.
      return { ...answer, nativeAllow: answer.nativeAllow || (waits && finding.ruling === "allow") };
    } catch (error) {
      if (!hasCode(error, "budget_exhausted", "approval_offline", "approval_too_large")) throw error;
      return answerOf([refusal(LedgerError.of(error)), ...findings], steps, { policyDigest });
    }
  }

  return {
    decide: (call, controls, patience) => rule(call, controls, true, patience).catch(failed),
    foresee: (call, controls) => rule(call, controls, false).catch(failed),
    async admit({ agent, actionId, kind }) {
      const { sealed, stop } = await stateOf(agent);
      if (stop) throw stop;
      if (sealed?.meteredFrom === undefined || kind !== "llm") return;
      // Calls from before the gateway's last stop may still be in the spool, and they must count towards the budget.
      if (!hasDrained) await edge.drain.flush();
      hasDrained = true;
      await claim(policyOf(sealed), { agent, actionId, calls: "modelCalls" });
    },
    spent({ agent, actionId, kind, inputBytes }, llm) {
      const charge = chargeOf({ agent }, { kind, phase: "completed", actionId, llm, inputBytes }, Date.now());
      if (charge) finished = [...finished.slice(-63), { agent, actionId, amounts: charge.amounts, at: Date.now() }];
    },
  };
}

function failed(error: unknown): GateAnswer {
  // An error's text could quote the input, so only its kind is reported.
  const cause = error instanceof Error && "code" in error ? String(error.code) : "internal";
  report("warn", "the gate failed", { cause });
  return answerOf([denial("gate_failed")], [], {});
}
