// The gates that ask who is calling, and not what the call is: freezes, budgets and minimums.
import { type Amounts, amountOf, type Measure, measures, type Period } from "../../../ledger/budgets/spending.js";
import { type Attestations, attestedValue, qualities } from "../../../ledger/state/attestations.js";
import { LedgerError } from "../../../proto/errors.js";
import type { ActionClass } from "../../../proto/event.js";
import { isNamed } from "../../../proto/wildcards.js";
import type { Finding } from "./findings.js";
import type { Policy } from "./policy.js";

export interface BudgetUse {
  readonly per: Period;
  readonly measure: Measure;
  readonly limit: number;
  readonly spent: number;
}

export function budgetsOf(policy: Policy, agent: string): Policy["budgets"] {
  return policy.budgets.filter(({ agents = ["*"] }) => isNamed(agents, agent));
}

/** Each limit on an agent, with what it has spent. */
export function budgetUses(policy: Policy, agent: string, spentIn: (period: Period) => Amounts): BudgetUse[] {
  return budgetsOf(policy, agent).flatMap((budget) => {
    const amounts = spentIn(budget.per);
    return measures.flatMap((measure) => {
      const limit = budget[measure];
      return limit === undefined ? [] : [{ per: budget.per, measure, limit, spent: amountOf(amounts, measure) }];
    });
  });
}

/** A count of calls stops only its own kind of call. Tokens and cost stop both kinds. */
export function exhausted(
  uses: readonly BudgetUse[],
  agent: string,
  calls: "toolCalls" | "modelCalls",
): LedgerError | undefined {
  const use = uses.find(
    ({ measure, spent, limit }) => spent >= limit && (measure === calls || !measure.endsWith("Calls")),
  );
  if (!use) return undefined;
  return new LedgerError(
    "budget_exhausted",
    `${agent} has used ${use.spent} of its ${use.limit} ${use.measure} for this ${use.per} (UTC). Wait for the next, or have a person raise the budget in the policy.`,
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
