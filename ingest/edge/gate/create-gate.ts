// The gates together, over the log's records as they stand.
import { report } from "../../../infra/report.js";
import { repeat } from "../../../infra/wait.js";
import { type Charge, chargeOf } from "../../../ledger/budgets/spending.js";
import { attestationFold } from "../../../ledger/state/attestations.js";
import { freezeFold, freezeOf, frozenError } from "../../../ledger/state/freezes.js";
import { policyFold, type SealedPolicy } from "../../../ledger/state/policy.js";
import { type LedgerError, messageOf } from "../../../proto/errors.js";
import type { Ingest } from "../../server/context.js";
import type { ModelGuard } from "../gateway/guard.js";
import { answerOf, withinControls } from "./answer.js";
import { denial, type Finding, refusal, strictestFirst } from "./findings.js";
import type { Gate, GateAnswer, ProviderControls, ToolCall } from "./gate.js";
import { judgeCall } from "./judge.js";
import { Meter, tallyKeyPurpose } from "./meter.js";
import { rootsOf } from "./places.js";
import { policyOf, policyProblem } from "./policy-file.js";
import { type Preview, Quorum } from "./quorum.js";
import { budgetsOf, budgetUses, exhausted, unmetMinimums } from "./standing.js";

export interface Control extends Gate, ModelGuard {
  previewOf(approvalId: string): Preview | undefined;
}

const meterMillis = 1000;

export function createGate(ingest: Ingest): Control {
  const { home, records } = ingest;
  const policies = records.follow(policyFold);
  const freezes = records.follow(freezeFold);
  const attestations = records.follow(attestationFold);
  const quorum = new Quorum(ingest);
  const meter = new Meter(home, ingest.keyring.derive(tallyKeyPurpose));
  const roots = rootsOf(home);
  let isMetering = false;
  let hasDrained = false;

  void repeat(
    meterMillis,
    async () => {
      const from = (await policies.current())?.meteredFrom;
      isMetering = from !== undefined;
      if (from !== undefined) await meter.catchUp(from);
    },
    (error) => report("warn", "spending could not be counted", { cause: messageOf(error) }),
  );

  async function frozen(agent: string): Promise<LedgerError | undefined> {
    const freeze = freezeOf(await freezes.current(), { agent }, Date.now());
    return freeze && frozenError(freeze);
  }

  /** Checks the budgets and holds the charge in one turn of the event loop, so that no other call comes between. */
  async function spend(sealed: SealedPolicy, charge: Charge | undefined): Promise<LedgerError | undefined> {
    if (sealed.meteredFrom === undefined || !charge) return undefined;
    const { agent, amounts } = charge;
    const policy = policyOf(sealed);
    if (budgetsOf(policy, agent).length > 0) await meter.ready(sealed.meteredFrom);
    const uses = budgetUses(policy, agent, (period) => meter.spent(agent, period, Date.now()));
    const error = exhausted(uses, agent, amounts.modelCalls ? "modelCalls" : "toolCalls");
    isMetering = true;
    if (!error) meter.hold(charge);
    return error;
  }

  async function decide(
    call: ToolCall,
    controls: ProviderControls,
    charge: Charge | undefined,
  ): Promise<Omit<GateAnswer, "settle">> {
    const { agent } = call;
    const sealed = await policies.current();
    const policyDigest = sealed?.digest;
    const stops = [await frozen(agent), await policyProblem(home, sealed)].flatMap((error) =>
      error ? [refusal(error)] : [],
    );
    if (!sealed || stops.length > 0) return answerOf(stops, [], { policyDigest });

    const policy = policyOf(sealed);
    const steps = judgeCall(policy, call, roots);
    const classes = steps.map((step) => step.actionClass);
    let findings: Finding[] = [
      ...steps,
      ...unmetMinimums(policy, agent, classes, await attestations.current(), Date.now()),
    ];
    const [strictest] = strictestFirst(findings);
    const signatures = strictest?.ruling === "ask" ? strictest.quorum : undefined;
    if (!signatures) findings = withinControls(findings, controls);
    if (findings.some(({ ruling }) => ruling === "deny" || ruling === "steer"))
      return answerOf(findings, steps, { policyDigest });

    // The budget comes before the approval, which must not be used up by a call that is then denied.
    const overspent = await spend(sealed, charge);
    if (overspent) return answerOf([refusal(overspent), ...findings], steps, { policyDigest });
    if (!signatures) return answerOf(findings, steps, { policyDigest });
    const { finding, approvalId } = await quorum.settle(call, {
      quorum: signatures,
      steps,
      policy,
      policyDigest: sealed.digest,
    });
    return answerOf(finding.ruling === "allow" ? [finding] : [finding, ...findings], steps, {
      policyDigest,
      approvalId,
    });
  }

  return {
    async decide(call, controls) {
      const charge = chargeOf(
        call.agent,
        { kind: "tool", phase: "decided", actionId: call.actionId, decision: { ruling: "allow" } },
        Date.now(),
      );
      const answer = await decide(call, controls, charge).catch((error: unknown) => {
        // An error's text could quote the input, so only its kind is reported.
        report("warn", "the gate failed", {
          cause: error instanceof Error && "code" in error ? String(error.code) : "internal",
        });
        return answerOf([denial("gate_failed")], [], {});
      });
      if (answer.ruling === "deny") meter.release(charge);
      return { ...answer, settle: (logged) => (logged ? undefined : meter.release(charge)) };
    },
    async admit({ agent, actionId, kind }) {
      const [sealed, freeze] = [await policies.current(), await frozen(agent)];
      if (freeze) throw freeze;
      if (sealed?.meteredFrom === undefined || kind !== "llm") return;
      // What the gateway had not logged when it last stopped is in the spool. A hook's route drains that itself.
      if (!hasDrained && budgetsOf(policyOf(sealed), agent).length > 0) {
        await ingest.drain.flush();
        hasDrained = true;
      }
      const overspent = await spend(sealed, chargeOf(agent, { kind, phase: "unknown", actionId }, Date.now()));
      if (overspent) throw overspent;
    },
    spent({ agent, actionId, kind, inputBytes }, llm) {
      if (isMetering) meter.hold(chargeOf(agent, { kind, phase: "completed", actionId, llm, inputBytes }, Date.now()));
    },
    previewOf: (approvalId) => quorum.previews.get(approvalId),
  };
}
