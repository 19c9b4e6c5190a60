// Control never fails open: each fault is a denial with a remedy, and is logged like any other decision.
import { keyedDigest } from "../../../ledger/digests.js";
import type { GateAnswer } from "../gate/gate.js";
import type { Pairing } from "./pairing.js";
import type { Reply } from "./provider.js";
import type { Call } from "./session.js";

export const faults = {
  ledger_down: 'the ledger is not running. Try again in a few seconds, or ask the user to run "ledger up".',
  ledger_timeout: 'the ledger did not answer in time. Try again, or ask the user to check "ledger status".',
  ledger_error: 'the ledger could not decide. Try again, or ask the user to check "ledger status".',
  lease_invalid: 'the lease of this hook is not valid. Ask the user to run "ledger hooks install" again.',
  payload_unreadable: 'the hook could not read the call. Ask the user to check "ledger hooks health".',
  handler_failed: 'its hook handler failed. Ask the user to run "ledger hooks install" again.',
} as const;

/** Tells a handler that its call waits for an approval, and that it must ask again. It never reaches the client. */
export const heldReply = "held";

export type Fault = keyof typeof faults;

/** A denial that the handler gave on its own. */
export interface FaultDenial {
  readonly fault: Fault;
  readonly replyDigest?: string | undefined;
}

export function faultReply(fault: Fault): Reply {
  return {
    ruling: "deny",
    nativeAllow: false,
    message: `Evidence Ledger denied this call (${fault}): ${faults[fault]}`,
  };
}

/** A reply can name an approval or a rule of the user's, so its digest is keyed. */
export function digestReply(digestKey: Uint8Array, reply: string): string {
  return keyedDigest(digestKey, `reply v1\0${reply}`);
}

/** Adds a decision, and with a refusal the outcome `denied`, so that they travel in one frame. */
export function addDecision(pairing: Pairing, call: Call, decision: GateAnswer["decision"]): void {
  pairing.add(call, call.ruling ? "decided-again" : "decided", { phase: "decided", decision });
  if (decision.ruling === "deny" || decision.ruling === "steer")
    pairing.add(call, "denied", { phase: "denied", cause: decision.reasons?.[0] });
}

/**
 * Logs a denial that the handler gave by itself. If the gate answered after the handler stopped waiting, the gate's
 * decision stays in the log and the denial follows it.
 */
export function addFaultDenial(pairing: Pairing, { fault, replyDigest }: FaultDenial): void {
  const call = pairing.requested ?? pairing.open({ name: "unknown" }, { inferred: true });
  if (call.closed) return;
  if (call.ruling && call.heldSince === undefined) pairing.add(call, "denied", { phase: "denied", cause: fault });
  else addDecision(pairing, call, { ruling: "deny", reasons: [fault], replyDigest });
}
