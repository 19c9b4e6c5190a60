import { z } from "zod";
import { LedgerError } from "../../../proto/errors.js";
import { agentPattern, idPattern } from "../../../proto/ids.js";
import { anyObject, type Fields } from "../capabilities/capability.js";
import { isTransient, oneLine } from "../failure.js";
import type { Evidence } from "../provider.js";

export const intentSchema = z.strictObject({
  capability: z.string().max(200),
  /** `identity://agent/ID`, an agent id alone, or an identity that the configuration maps to an agent. */
  actor: z.string().max(512),
  input: anyObject,
  /** One actor's key has one effect. Without a key, every call has its own. */
  idempotencyKey: z.string().min(1).max(255).optional(),
  profile: z.string().max(120).optional(),
  traits: z.array(z.string().max(120)).max(32).optional(),
  /** What the evidence must show, such as `delivery`. */
  claims: z.array(z.string().max(120)).max(32).optional(),
  /** It can only shorten the provider's own timeout. */
  timeoutMillis: z.number().positive().optional(),
  session: z.string().min(1).optional(),
  parentActionId: z.string().regex(idPattern).optional(),
});

/** What a caller asks for. It names no vendor. */
export type Intent = z.infer<typeof intentSchema>;

export interface IntentResult {
  /** `denied` never reached a provider, `failed` did not take effect, and `unknown` may have. */
  readonly status: "completed" | "failed" | "denied" | "unknown";
  /** For `ledger verify --action`. It is absent if the request could not be logged. */
  readonly actionId?: string | undefined;
  readonly provider?: string | undefined;
  /** In a repeat, only what the log keeps of it. So a model's answer comes only once. */
  readonly output?: Fields | undefined;
  readonly evidence?: Evidence | undefined;
  readonly error?: { readonly code: string; readonly message: string; readonly retryable: boolean } | undefined;
  readonly warnings?: readonly string[] | undefined;
  /** An earlier call with this key did it. */
  readonly repeated?: boolean | undefined;
}

export function errorOf(status: IntentResult["status"], code: string, message: string): IntentResult["error"] {
  return { code, message: oneLine(message), retryable: status !== "unknown" && isTransient(code) };
}

/** The agent under which an actor's intents are logged. */
export function requireAgent(actor: string, actors: Readonly<Record<string, string>> = {}): string {
  const agent = Object.hasOwn(actors, actor) ? actors[actor] : actor.replace(/^identity:\/\/agent\//, "");
  if (agent !== undefined && agentPattern.test(agent)) return agent;
  const remedy = "Write it like identity://agent/support-agent, or map it to an agent under actors";
  throw new LedgerError("authority_denied", `the actor is not mapped. ${remedy}.`);
}

export function identityOf(actor: string): string {
  return actor.startsWith("identity://") ? actor : `identity://agent/${actor}`;
}
