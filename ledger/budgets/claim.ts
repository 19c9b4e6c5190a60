// A gate claims a call before it lets it through. The single writer grants or refuses each claim in turn, and logs
// the grants, so budgets and approvals are exact across machines, cluster nodes and restarts.
import * as z from "zod/mini";
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { agentPattern, idPattern, ledgerAgent } from "../../proto/ids.js";
import { isNamed } from "../../proto/wildcards.js";
import { derivedId } from "../digests.js";
import {
  amountOf,
  type Charge,
  chargeKey,
  measures,
  periods,
  type Spender,
  type Spending,
  spentIn,
} from "./spending.js";

const agent = z.string().check(z.regex(agentPattern));
const id = z.string().check(z.regex(idPattern));
const patterns = z.optional(z.array(z.string().check(z.maxLength(512))).check(z.maxLength(1024)));
const amount = z.optional(z.number().check(z.gte(0)));

export const amountsShape = z.object({
  toolCalls: amount,
  modelCalls: amount,
  tokens: amount,
  costNanos: amount,
  unpriced: amount,
});

const limitShape = z.object({
  per: z.enum(periods),
  measure: z.enum(measures),
  limit: z.number(),
  /** Whether each person has the limit, or all that the budget names share it. */
  scope: z.enum(["person", "team"]),
  agents: patterns,
  people: patterns,
});

export const claimShape = z.object({
  agent,
  actionId: id,
  calls: z.enum(["toolCalls", "modelCalls"]),
  limits: z.array(limitShape).check(z.maxLength(256)),
  /** What this edge's newest model calls cost. Their outcomes may still be on their way to the log. */
  finished: z.array(z.object({ agent, actionId: id, amounts: amountsShape })).check(z.maxLength(256)),
  /** An approval that the call uses up. */
  approvalId: z.optional(id),
  /** With an approval: the call's session, for the note of who approved. */
  sessionId: z.optional(id),
});

export type Limit = z.infer<typeof limitShape>;
export type Claim = z.infer<typeof claimShape>;

const claimCause = "budget_claim";

/** The note that reserves a claimed call's share of the budgets until its real charge is logged. */
export function claimEvent({ agent, actionId, calls }: Claim): Event {
  const about = { claimedAgent: agent, name: calls, relatedActionIds: [actionId] };
  return { id: derivedId("claim", agent, actionId), kind: "system", phase: "note", cause: claimCause, ...about };
}

export function claimedCharge(spender: Spender, actionId: string, calls: string, atMillis: number): Charge {
  const amounts = calls === "modelCalls" ? { modelCalls: 1 } : { toolCalls: 1 };
  return { ...spender, key: chargeKey(spender, actionId), atMillis, amounts };
}

/** The amount that an entry reserves, if it is a granted claim. */
export function claimIn({ agent, person, event, recordedAtMicros }: Entry): Charge | undefined {
  if (agent !== ledgerAgent || event.cause !== claimCause) return undefined;
  const { claimedAgent = "", relatedActionIds: [actionId = ""] = [], name = "" } = event;
  return claimedCharge({ agent: claimedAgent, person }, actionId, name, recordedAtMicros / 1000);
}

/** How much of a limit a spender has used. With no person, each agent has the limit to itself. */
export function useOf(spending: Spending, limit: Limit, { agent, person }: Spender, now: number) {
  const { agents = ["*"], people } = limit;
  const counts = (other: Spender): boolean =>
    limit.scope === "team"
      ? isNamed(agents, other.agent) && (!people || isNamed(people, other.person ?? ""))
      : other.person === person && (person ? isNamed(agents, other.agent) : other.agent === agent);
  const amounts = spentIn(spending, counts, limit.per, now);
  const unpriced = limit.measure === "costUsd" ? (amounts.unpriced ?? 0) : 0;
  return { spent: amountOf(amounts, limit.measure), unpriced };
}

/** Why a claim cannot be granted, if it cannot. */
export function overspent(
  spending: Spending,
  claim: Claim,
  person: string | undefined,
  now: number,
): LedgerError | undefined {
  for (const { agent, actionId, amounts } of claim.finished) {
    const held = spending.claimed.get(chargeKey({ agent, person }, actionId));
    if (held) spending.claimed.set(held.key, { ...held, amounts: { ...amounts, modelCalls: 1 } });
  }
  for (const one of claim.limits) {
    const { spent, unpriced } = useOf(spending, one, { agent: claim.agent, person }, now);
    if (spent < one.limit) continue;
    const who = one.scope === "team" ? "the team" : person ? "this person's account" : claim.agent;
    const estimate =
      unpriced > 0
        ? ` That includes an estimate for ${unpriced} of its calls, whose model has no known price: set gateway.prices in config.yaml.`
        : "";
    return new LedgerError(
      "budget_exhausted",
      `${who} has used ${spent} of its ${one.limit} ${one.measure} for this ${one.per} (UTC). Wait for the next, or have a person raise the budget in the policy.${estimate}`,
    );
  }
  return undefined;
}
