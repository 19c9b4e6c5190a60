import { existsSync } from "node:fs";
import type { Home } from "../../infra/home.js";
import { fileProblem, policyPath, sealedPolicy } from "../../ingest/edge/gate/policy-file.js";
import { hasCode, type LedgerError } from "../../proto/errors.js";

/** How the home's policy.yaml differs from the sealed policy, which stays in force. A joined machine has no file that counts. */
export async function policyDrift(home: Home): Promise<LedgerError | undefined> {
  const sealed = existsSync(home.link) || !existsSync(policyPath(home)) ? undefined : sealedPolicy(home);
  if (!sealed) return undefined;
  return fileProblem(home, sealed.text, async (text) => {
    const { emailsIn, People, withPseudonyms } = await import("../people.js");
    if (emailsIn(text).length === 0) return text;
    const people = await People.of(home);
    // With the vault locked the names cannot be compared, and nothing is claimed.
    return withPseudonyms(text, async (email) => people.find(email)).catch((error: unknown) =>
      hasCode(error, "vault_locked") ? sealed.text : Promise.reject(error),
    );
  });
}

export function driftLine({ message }: LedgerError): string {
  return `The sealed policy is in force, and the file differs: ${message}`;
}
