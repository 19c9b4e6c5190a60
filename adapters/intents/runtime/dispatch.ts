// Nothing that a provider says is taken on trust: it is redacted, and held to the schema and to its own claims.
import { z } from "zod";
import { problemIn } from "../capabilities/capability.js";
import { type Dispatch, redacted } from "../credentials.js";
import { failureOf, ProviderError } from "../failure.js";
import { type Call, type Completion, claimsOf, type Implementation } from "../provider.js";
import type { Outcome } from "./attempt.js";
import { errorOf } from "./intent.js";
import type { Route } from "./resolve.js";

export const evidenceSchema = z.object({
  type: z.enum(["provider_receipt", "state_observation"]),
  resource: z.string().optional(),
  claims: z.array(z.string()).optional(),
});

/** Asks the provider to carry out the intent. It never throws. */
export async function dispatch({ handler, input }: Route, call: Call): Promise<Outcome> {
  const started = performance.now();
  const timed = (outcome: Outcome): Outcome => ({ ...outcome, durationMs: performance.now() - started });
  try {
    if (Date.now() >= call.deadline)
      throw new ProviderError("provider_unavailable", "the time ran out before anything was sent. Try again.");
    return timed(accepted(handler, await inTime(handler.execute(input, call), call), call));
  } catch (thrown) {
    const { code, message, circumstances } = failureOf(thrown, call.redact);
    const status = circumstances.uncertain && handler.capability.mutating ? "unknown" : "failed";
    const evidence = circumstances.answered ? ({ type: "provider_receipt" } as const) : undefined;
    return timed({ status, evidence, error: errorOf(status, code, message), llm: circumstances.llm });
  }
}

/**
 * Checks a provider's completion, and turns it into an outcome. One that fails the check may still have had its effect.
 */
export function accepted(handler: Implementation, completion: Completion, { redact, claims }: Call): Outcome {
  const { output, evidence, warnings, llm } = redacted(completion, redact);
  const parsed = handler.capability.output.safeParse(output);
  if (!parsed.success) {
    const message = `the provider's answer breaks the schema at ${problemIn(parsed.error, "output")}.`;
    throw new ProviderError("execution_failed", message, { uncertain: true, llm });
  }
  if (!showsClaims(claims, evidence))
    throw new ProviderError("evidence_missing", "the provider claims success with no evidence.", { uncertain: true });
  return { status: "completed", output: parsed.data, evidence, warnings: warnings?.length ? warnings : undefined, llm };
}

export function showsClaims(claims: readonly string[], evidence: unknown): boolean {
  const { data } = evidenceSchema.safeParse(evidence);
  return data !== undefined && claims.every((claim) => claimsOf(data).includes(claim));
}

/** A provider that heeds the signal gets this long to say whether it had sent anything. */
const graceMillis = 1000;

/** Gives up on work that ignores its deadline. */
export function inTime<T>(work: Promise<T>, { deadline }: Dispatch): Promise<T> {
  return new Promise((resolve, reject) => {
    const late = new ProviderError("timeout", "no answer came in time.", { uncertain: true });
    const timer = setTimeout(() => reject(late), deadline - Date.now() + graceMillis);
    Promise.resolve(work)
      .then(resolve, reject)
      .finally(() => clearTimeout(timer));
  });
}
