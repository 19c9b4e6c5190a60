// What else the gate knows beside the policy's text: freezes, spending and attestations.
import type { Home } from "../../infra/home.js";
import { tallyKeyPurpose } from "../../ingest/edge/gate/meter.js";
import { policyOf } from "../../ingest/edge/gate/policy-file.js";
import { budgetUses } from "../../ingest/edge/gate/standing.js";
import { agentsIn, type Period, spentIn } from "../../ledger/budgets/spending.js";
import { advance, openTally } from "../../ledger/budgets/tally.js";
import { type Evidence, openEvidence, readRecords } from "../../ledger/evidence.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { attestationFold } from "../../ledger/state/attestations.js";
import { freezeFold, freezesInForce } from "../../ledger/state/freezes.js";
import type { SealedPolicy } from "../../ledger/state/policy.js";
import { counted } from "../output/terminal.js";
import { describeFreeze, freezeLine } from "./freeze.js";

export function standingOf(home: Home, sealed: SealedPolicy) {
  const evidence = openEvidence(home);
  const now = Date.now();
  const attestations = [...readRecords(evidence, attestationFold).values()].filter(({ expiresAt }) => now < expiresAt);
  return {
    freezes: freezesInForce(readRecords(evidence, freezeFold), now).map(describeFreeze),
    budgets: budgetsOf(home, evidence, sealed, now),
    attestations: attestations.map((attested) => ({
      ...attested,
      expiresAt: new Date(attested.expiresAt).toISOString(),
    })),
  };
}

export function standingLines({ freezes, budgets, attestations }: ReturnType<typeof standingOf>): string[] {
  const blind = (unpriced: number): string =>
    unpriced > 0 ? `, which includes an estimate for ${counted(unpriced, "call")} with no known price` : "";
  return [
    ...freezes.map(freezeLine),
    ...budgets.map(
      ({ agent, spent, limit, measure, per, unpriced }) =>
        `${agent} has used ${spent} of ${limit} ${measure} this ${per}${blind(unpriced)}.`,
    ),
    ...attestations.map(
      ({ agent, quality, value, expiresAt }) => `${agent} has ${quality} ${value} until ${expiresAt}.`,
    ),
  ];
}

function budgetsOf(home: Home, { log }: Evidence, sealed: SealedPolicy, now: number) {
  if (sealed.meteredFrom === undefined) return [];
  const tally = openTally(home, loadKeyring(home).derive(tallyKeyPurpose), log, sealed.meteredFrom, now);
  advance(tally, log);
  return agentsIn(tally.spending).flatMap((agent) => {
    const spent = (period: Period) => spentIn(tally.spending, [], agent, period, now);
    return budgetUses(policyOf(sealed), agent, spent).map((use) => ({
      agent,
      ...use,
      unpriced: use.measure === "costUsd" ? (spent(use.per).unpriced ?? 0) : 0,
    }));
  });
}
