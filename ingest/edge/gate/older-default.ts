// Tells whether a policy began as an older default. Users edit their copy, so this looks for typical patterns.
import type { Home } from "../../../infra/home.js";
import { builtInPolicy } from "./built-in-policy.js";
import type { Policy } from "./policy.js";
import { policyOf, sealedPolicy } from "./policy-file.js";

/** Patterns of the first release's default that a policy written from scratch is unlikely to have. */
const firstDefault = [
  "*.approver-key",
  "!.env.template",
  "~/.gemini/oauth_creds.json",
  "~/.config/gcloud",
  "/proc/*/cwd",
  "*.egg-info",
];

const patternsOf = ({ paths }: Policy): string[] => [...paths.secret, ...paths.protected, ...paths.disposable];

/** The patterns of today's default that a policy lacks, if it derives from an older one and has not caught up. */
export function missedSinceItsDefault(policy: Policy): string[] {
  const own = new Set(patternsOf(policy));
  const current = patternsOf(builtInPolicy());
  const missed = current.filter((pattern) => !own.has(pattern) && !own.has(pattern.replace("~*", "~")));
  const isDerived = firstDefault.filter((pattern) => own.has(pattern)).length >= firstDefault.length / 2;
  return isDerived && missed.length > current.length / 2 ? missed : [];
}

/** A line for `ledger doctor`. An older policy is still enforced, so that is advice and no fault. */
export function describeSealedPolicy(home: Home): string {
  const sealed = sealedPolicy(home);
  if (!sealed) return "none sealed";
  const { length } = missedSinceItsDefault(policyOf(sealed));
  if (length === 0) return `sealed as entry ${sealed.index}`;
  return `the sealed policy derives from an older default, and lacks ${length} of today's path patterns. Keep a copy of policy.yaml, run "ledger policy init --force", put your own changes back, and seal it.`;
}
