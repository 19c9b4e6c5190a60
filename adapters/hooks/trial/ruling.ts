// What a client's hook would answer under a policy, leaving out what depends on the moment: freezes and budgets.

import { type SimulatedAlert, type SimulatedCall, simulation } from "../../../ingest/edge/alerts/simulation.js";
import { answerOf, controlsUnder, withinControls } from "../../../ingest/edge/gate/answer.js";
import type { GateAnswer } from "../../../ingest/edge/gate/gate.js";
import type { JudgedStep } from "../../../ingest/edge/gate/judge.js";
import type { Roots } from "../../../ingest/edge/gate/places.js";
import type { Policy } from "../../../ingest/edge/gate/policy.js";
import { faultReply } from "../../../ingest/edge/hooks/denial.js";
import type { ToolUse } from "../../../ingest/edge/hooks/provider.js";
import type { HookProviderId } from "../../../ledger/state/installs.js";
import { useOf } from "../claude-dialect.js";
import { hookProviders } from "../providers.js";

export interface Trial extends SimulatedCall {
  readonly provider: HookProviderId;
  readonly isUnreadable?: boolean | undefined;
}

export interface TrialRuling extends Pick<GateAnswer, "ruling" | "message" | "nativeAllow"> {
  readonly reasons: readonly string[];
  readonly steps: readonly JudgedStep[];
  readonly alerts: readonly SimulatedAlert[];
}

export function trialJudge(policy: Policy, roots: Omit<Roots, "project">): (trial: Trial) => TrialRuling {
  const judge = simulation(policy, roots);
  return ({ provider, isUnreadable, ...simulated }) => {
    if (isUnreadable)
      return { ...faultReply("payload_unreadable"), reasons: ["payload_unreadable"], steps: [], alerts: [] };
    const { steps, alerts } = judge(simulated);
    const controls = controlsUnder(policy, hookProviders[provider].controls);
    const { decision, ...answer } = answerOf(withinControls(steps, controls), steps, {});
    return { ...answer, reasons: decision.reasons ?? [], steps, alerts };
  };
}

/** The first client that has a built-in tool of this name. */
export function providerOf(tool: string): HookProviderId | undefined {
  return Object.values(hookProviders).find(({ tools }) => Object.hasOwn(tools, tool))?.id;
}

const emptyShellUses = new Map<HookProviderId, ToolUse | undefined>();

/** A call to a client's shell tool. */
export function shellUse(provider: HookProviderId, command: string): ToolUse | undefined {
  if (!emptyShellUses.has(provider)) {
    const [name = ""] =
      Object.entries(hookProviders[provider].tools).find(([, { shell }]) => shell === "command") ?? [];
    emptyShellUses.set(provider, toolUse(provider, name, {}));
  }
  // Reuse an empty use, because describing the command would review it a second time, and only the log needs that.
  const use = emptyShellUses.get(provider);
  return use && { ...use, input: { command }, shell: command, isUnreadable: false };
}

export function toolUse(provider: HookProviderId, tool: string, input: unknown): ToolUse | undefined {
  return useOf(hookProviders[provider].tools, { tool_name: tool, tool_input: input });
}
