// The documents of the http/0.1 provider API, and the names that its MCP form shares with callers.
import { z } from "zod";
import { anyObject, identityRef, timestamp } from "../capabilities/capability.js";
import { claimsOf, type Evidence } from "../provider.js";
import type { IntentResult } from "../runtime/intent.js";

export const protocol = "runtime/0.1";
export const protocolHeader = "runtime-protocol";
/** The key under `extensions` for what the protocol has no field for. */
export const extension = "community.evidence-ledger";
/** Over MCP: the key of a tool's offer in its `_meta`, and the tool that reconciles. */
export const offerKey = "evidence-ledger/offer";
export const recallTool = "runtime__reconcile";

const identifier = z.string().regex(/^[A-Za-z0-9][A-Za-z0-9._:-]{0,127}$/);

export const invocationSchema = z.object({
  protocol: z.literal(protocol),
  invocation_id: identifier,
  execution_id: identifier,
  request_id: identifier,
  capability: z.object({ id: z.string(), version: z.string() }),
  profile: z.string().optional(),
  traits: z.array(z.string()),
  input: anyObject,
  idempotency_key: z.string().min(1).max(255).optional(),
  deadline: timestamp,
  actor: z.object({ ref: identityRef, type: z.string().optional() }),
  evidence: z.object({ require: z.array(z.string()) }),
});

export type Invocation = z.infer<typeof invocationSchema>;

/** A ProviderResult or a Reconciliation. */
export const answerSchema = z.object({
  protocol: z.literal(protocol),
  invocation_id: z.string(),
  status: z.enum(["completed", "failed", "unknown", "running", "inconclusive"]),
  output: anyObject.optional(),
  evidence: z
    .array(
      z.object({ type: z.string(), claims: z.array(z.string()), subject: z.object({ ref: z.string() }).optional() }),
    )
    .optional(),
  error: z.object({ code: z.string().optional(), message: z.string(), retryable: z.boolean().optional() }).optional(),
  final: z.boolean().optional(),
  reason: z.string().optional(),
  extensions: z.object({ [extension]: z.object({ warnings: z.array(z.string()).optional() }).optional() }).optional(),
});

export type Answer = z.infer<typeof answerSchema>;

// biome-ignore format: a vocabulary reads best as a sentence
const errorCodes = ["invalid_request", "unknown_capability", "unsupported_version", "unsupported_profile", "missing_trait", "authority_denied", "policy_denied", "credential_unavailable", "provider_unavailable", "execution_failed", "evidence_missing", "timeout"] as const;
const nearestCodes: Record<string, (typeof errorCodes)[number]> = {
  frozen: "policy_denied",
  ledger_unavailable: "provider_unavailable",
  lease_missing: "authority_denied",
  lease_unknown: "authority_denied",
  lease_expired: "authority_denied",
  lease_revoked: "authority_denied",
  lease_forbidden: "authority_denied",
  too_large: "invalid_request",
  json_invalid: "invalid_request",
  json_ambiguous: "invalid_request",
  event_invalid: "invalid_request",
  not_found: "invalid_request",
};

/** The protocol's name for an error code. */
export function wireCode(code: string | undefined): (typeof errorCodes)[number] {
  return errorCodes.find((known) => known === code) ?? nearestCodes[code ?? ""] ?? "execution_failed";
}

export function providerResult({ invocation_id }: Invocation, result: IntentResult): object {
  const { status, output, evidence, error, warnings, actionId } = result;
  const common = { protocol, invocation_id, extensions: { [extension]: { action_id: actionId, warnings } } };
  const items = evidence && [evidenceItem(evidence)];
  if (status === "completed" && output) return { ...common, status, output, evidence: items };
  // A result must have its output, which the log does not always keep.
  const { code, ...said } = error ?? { code: "", message: "this key has completed, and its output is not kept." };
  const wireStatus = status === "failed" || status === "denied" ? "failed" : "unknown";
  return { ...common, status: wireStatus, evidence: items, error: { code: wireCode(code), ...said } };
}

/** With no result, the invocation never arrived. It still may, until `settled`. */
export function reconciliation(invocation: Invocation, result: IntentResult | undefined, settled: boolean): object {
  if (result?.status === "completed" && result.output) return providerResult(invocation, result);
  const common = { protocol, invocation_id: invocation.invocation_id };
  const reason = result ? (result.error?.message ?? "its output is not kept.") : "it has not arrived.";
  if (!settled || (result && result.status !== "failed")) return { ...common, status: "inconclusive", reason };
  const evidence = [evidenceItem(result?.evidence ?? { type: "state_observation" })];
  return { ...common, status: "failed", final: true, reason, evidence };
}

function evidenceItem(evidence: Evidence): object {
  const { type, resource } = evidence;
  const observed_at = new Date().toISOString();
  return { type, claims: claimsOf(evidence), observed_at, subject: resource ? { ref: resource } : undefined };
}
