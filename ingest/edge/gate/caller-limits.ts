// The checks that depend on who is calling, not on what the call does: budgets and minimums.
import type { Claim, Limit } from "../../../ledger/budgets/claim.js";
import { measures, type Spender } from "../../../ledger/budgets/spending.js";
import { type Attestations, attestedValue, qualities } from "../../../ledger/state/attestations.js";
import type { ActionClass } from "../../../proto/event.js";
import { isNamed } from "../../../proto/wildcards.js";
import type { Finding } from "./findings.js";
import type { Policy } from "./policy.js";

/**
 * The limits that apply to a spender. A limit on calls stops only that kind of call. Limits on tokens and cost stop
 * both.
 */
export function limitsOn(policy: Policy, { agent, person = "" }: Spender, calls?: Claim["calls"]): Limit[] {
  const stopping = measures.filter((measure) => measure === (calls ?? measure) || !measure.endsWith("Calls"));
  return policy.budgets
    .filter(({ agents = ["*"], people = ["*"] }) => isNamed(agents, agent) && isNamed(people, person))
    .flatMap((budget) =>
      stopping.flatMap((measure) => {
        const { per, scope, agents, people, [measure]: limit } = budget;
        return limit === undefined ? [] : [{ per, scope, agents, people, measure, limit }];
      }),
    );
}

export function unmetMinimums(
  policy: Policy,
  agent: string,
  classes: readonly ActionClass[],
  attestations: Attestations,
  now: number,
): Finding[] {
  const applying = policy.minimums.filter(
    (minimum) =>
      isNamed(minimum.agents ?? ["*"], agent) && (minimum.classes?.some((one) => classes.includes(one)) ?? true),
  );
  return qualities.flatMap((quality) => {
    const needed = Math.max(...applying.map((minimum) => minimum[quality] ?? -1));
    const value = attestedValue(attestations, agent, quality, now);
    if (needed < 0 || (value ?? -1) >= needed) return [];
    const message = `it needs ${quality} ${needed}, and ${agent} has ${value ?? "none in force"}. A person can change that with "ledger attest ${quality}".`;
    return [{ ruling: "deny", reason: `${quality}_too_low`, message }];
  });
}
