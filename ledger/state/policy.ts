// The policy in force is the one sealed last. Its whole text is in the log, so every decision can be read against it.
import * as z from "zod/mini";
import type { Event } from "../../proto/event.js";
import { plainDigest } from "../digests.js";
import type { Signer } from "../proofs/note.js";
import { type RecordFold, understood } from "./record.js";
import { sealedEvent, sealedIn } from "./sealed.js";

const policyRecord = z.object({ text: z.string(), digest: z.string(), hasBudgets: z.boolean() });

export interface SealedPolicy {
  readonly text: string;
  readonly digest: string;
  readonly index: number;
  readonly sealedAtMicros: number;
  /** The index since which every policy has had budgets. Spending counts from there. */
  readonly meteredFrom: number | undefined;
}

export const policyFold: RecordFold<SealedPolicy | undefined> = {
  types: ["policy"],
  initial: () => undefined,
  evolve(previous, entry) {
    const { text, digest, hasBudgets } = understood(sealedIn(entry, "policy", policyRecord), entry);
    const meteredFrom = hasBudgets ? (previous?.meteredFrom ?? entry.index) : undefined;
    return { text, digest, index: entry.index, sealedAtMicros: entry.recordedAtMicros, meteredFrom };
  },
};

export function policyEvent(text: string, hasBudgets: boolean, auditor: Signer): Event {
  return sealedEvent("policy", { text, digest: plainDigest(text), hasBudgets }, auditor);
}
