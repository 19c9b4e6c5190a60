import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../../infra/home.js";
import { readText } from "../../../infra/user-files.js";
import { openEvidence, readRecords } from "../../../ledger/evidence.js";
import { policyFold, type SealedPolicy } from "../../../ledger/state/policy.js";
import { LedgerError } from "../../../proto/errors.js";
import { type Policy, parsePolicy } from "./policy.js";

/** The text goes into one record, escaped twice. */
const maxPolicyBytes = 32 * 1024;

export const policyPath = (home: Home): string => join(home.root, "policy.yaml");

export const firstSteps = 'Run "ledger policy init", then "ledger policy seal".';

export async function readPolicyFile(home: Home): Promise<string | undefined> {
  return existsSync(policyPath(home)) ? readText(policyPath(home), maxPolicyBytes) : undefined;
}

/** The policy sealed last, for a command. A home with no keys has no log yet. */
export function sealedPolicy(home: Home): SealedPolicy | undefined {
  return existsSync(home.keys) ? readRecords(openEvidence(home), policyFold) : undefined;
}

/** Why no policy is in force, if none is: the file must be just what was sealed. */
export async function policyProblem(home: Home, sealed: SealedPolicy | undefined): Promise<LedgerError | undefined> {
  const path = policyPath(home);
  try {
    const text = await readPolicyFile(home);
    if (text === undefined) {
      const restore = `${path} is gone. "ledger policy show" prints the sealed text to put back.`;
      return new LedgerError("policy_missing", sealed ? restore : `there is no policy yet. ${firstSteps}`);
    }
    if (text === sealed?.text) return undefined;
    parsePolicy(text, path);
  } catch (error) {
    return new LedgerError("policy_invalid", `${LedgerError.of(error).message} Then run "ledger policy seal".`);
  }
  const state = sealed ? "has changed since it was sealed" : "is not sealed yet";
  return new LedgerError("policy_unsealed", `${path} ${state}. Review it, then run "ledger policy seal".`);
}

const parsed = new WeakMap<SealedPolicy, Policy>();

export function policyOf(sealed: SealedPolicy): Policy {
  const policy = parsed.get(sealed) ?? parsePolicy(sealed.text, "the sealed policy");
  parsed.set(sealed, policy);
  return policy;
}
