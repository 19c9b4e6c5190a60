import { existsSync } from "node:fs";
import { join } from "node:path";
import type { Home } from "../../../infra/home.js";
import { readText } from "../../../infra/user-files.js";
import { policyFold, type SealedPolicy } from "../../../ledger/state/policy.js";
import { storedState } from "../../../ledger/state/stored.js";
import { LedgerError } from "../../../proto/errors.js";
import { type Policy, parsePolicy } from "./policy.js";

/** The limit is low because the whole text must fit in one record, where it is escaped twice. */
const maxPolicyBytes = 32 * 1024;

export const policyPath = (home: Home): string => join(home.root, "policy.yaml");

export const firstSteps = 'Run "ledger policy init", then "ledger policy seal".';

export async function readPolicyFile(home: Home): Promise<string | undefined> {
  return existsSync(policyPath(home)) ? readText(policyPath(home), maxPolicyBytes) : undefined;
}

/** The policy sealed last, for a command. */
export function sealedPolicy(home: Home): SealedPolicy | undefined {
  return storedState(home).read(policyFold);
}

/** Why a home has no policy in force. */
export async function noPolicy(home: Home): Promise<LedgerError> {
  if (existsSync(home.link))
    return new LedgerError(
      "policy_missing",
      'there is no policy yet. Ask whoever keeps the ledger to run "ledger policy seal".',
    );
  return (
    (await fileProblem(home, undefined)) ?? new LedgerError("policy_missing", `there is no policy yet. ${firstSteps}`)
  );
}

/** How the home's file differs from the policy in force, if it does. The sealed policy stays in force whatever it says. */
export async function fileProblem(
  home: Home,
  sealedText: string | undefined,
  asSealed = async (text: string) => text,
): Promise<LedgerError | undefined> {
  const path = policyPath(home);
  try {
    const text = await readPolicyFile(home);
    if (text === undefined || text === sealedText) return undefined;
    parsePolicy(text, path);
    if ((await asSealed(text)) === sealedText) return undefined;
  } catch (error) {
    return new LedgerError("policy_invalid", `${LedgerError.of(error).message} Then run "ledger policy seal".`);
  }
  const state = sealedText === undefined ? "is not sealed yet" : "has changed since it was sealed";
  return new LedgerError("policy_unsealed", `${path} ${state}. Review it, then run "ledger policy seal".`);
}

const parsed = new WeakMap<SealedPolicy, Policy>();

export function policyOf(sealed: SealedPolicy): Policy {
  const policy = parsed.get(sealed) ?? parsePolicy(sealed.text, "the sealed policy");
  parsed.set(sealed, policy);
  return policy;
}
