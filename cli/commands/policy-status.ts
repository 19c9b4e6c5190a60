// What else the gate knows beside the policy's text: freezes, spending and attestations.

import { existsSync } from "node:fs";
import type { Home } from "../../infra/home.js";
import { limitsOn } from "../../ingest/edge/gate/caller-limits.js";
import { policyOf } from "../../ingest/edge/gate/policy-file.js";
import { useOf } from "../../ledger/budgets/claim.js";
import { spendersIn } from "../../ledger/budgets/spending.js";
import { advance, openTally, tallyKeyPurpose } from "../../ledger/budgets/tally.js";
import { openEvidence } from "../../ledger/evidence.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { attestationFold } from "../../ledger/state/attestations.js";
import { freezeFold, freezesInForce } from "../../ledger/state/freezes.js";
import type { SealedPolicy } from "../../ledger/state/policy.js";
import { storedState } from "../../ledger/state/stored.js";
import type { NameOf } from "../names.js";
import { counted, plain } from "../output/terminal.js";
import { describeFreeze, freezeLine } from "./freeze.js";

export function policyStatusOf(home: Home, sealed: SealedPolicy) {
  const state = storedState(home);
  const now = Date.now();
  const attestations = [...state.read(attestationFold).values()].filter(({ expiresAt }) => now < expiresAt);
  return {
    freezes: freezesInForce(state.read(freezeFold), now).map(describeFreeze),
    budgets: budgetsOf(home, sealed, now),
    attestations: attestations.map((attested) => ({
      ...attested,
      expiresAt: new Date(attested.expiresAt).toISOString(),
    })),
  };
}

export function statusLines(
  { freezes, budgets, attestations }: ReturnType<typeof policyStatusOf>,
  nameOf: NameOf,
): string[] {
  const blind = (unpriced: number): string =>
    unpriced > 0 ? `, which includes an estimate for ${counted(unpriced, "call")} with no known price` : "";
  return [
    ...freezes.map((one) => freezeLine(one, nameOf)),
    ...budgets.map(
      ({ agent, person, scope, spent, limit, measure, per, unpriced }) =>
        `${scope === "team" ? "The team" : person ? plain(nameOf(person)) : agent} has used ${spent} of ${limit} ${measure} this ${per}${blind(unpriced)}.`,
    ),
    ...attestations.map(
      ({ agent, quality, value, expiresAt }) => `${agent} has ${quality} ${value} until ${expiresAt}.`,
    ),
  ];
}

/** Only the ledger counts what everyone has spent, so a joined machine shows none. */
function budgetsOf(home: Home, sealed: SealedPolicy, now: number) {
  if (sealed.meteredFrom === undefined || existsSync(home.link)) return [];
  const { log } = openEvidence(home);
  const tally = openTally(home, loadKeyring(home).derive(tallyKeyPurpose), log, sealed.meteredFrom, now);
  advance(tally, log);
  const uses = spendersIn(tally.spending).flatMap((spender) =>
    limitsOn(policyOf(sealed), spender).map((one) => {
      const { per, measure, limit, scope } = one;
      const key = JSON.stringify([one, scope === "team" || (spender.person ?? spender.agent)]);
      return [key, { ...spender, per, measure, limit, scope, ...useOf(tally.spending, one, spender, now) }] as const;
    }),
  );
  return [...new Map(uses).values()];
}
