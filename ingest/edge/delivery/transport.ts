import type { Preview } from "../../../ledger/approvals/view.js";
import type { Claim } from "../../../ledger/budgets/claim.js";
import type { Content } from "../../../ledger/vault/digest.js";
import type { Attestation, Entry } from "../../../proto/entry.js";
import type { SourcedEvent } from "../../../proto/frame.js";
import type { Receipt, Result } from "../../../proto/receipt.js";
import type { Candidate } from "../../admission.js";

/** A receipt, with the first event's C2SP proof and its entry in base64 where those were asked for. */
export interface ProvedReceipt extends Receipt {
  readonly proof?: string | undefined;
  readonly entry?: string | undefined;
}

/** An event is logged, refused for good, or numbered and on this machine's disk (202). */
export type Kept = Result | { readonly status: 202 };

export type Recalled = Iterable<Pick<Entry, "agent" | "channel" | "event" | "sourceDigest">>;

/** An edge's way to its ledger, which is in the same home or on a team's server. Sealed content goes with its events. */
export interface Transport {
  /** Resolves with the ledger's receipt. It is for a producer that keeps its events until they are logged. */
  submit(from: Attestation, candidates: readonly Candidate[], withProof?: boolean): Promise<ProvedReceipt>;
  /** Resolves once the events are durable, here or in the log. It is for a producer that does not keep a copy. */
  keep(from: Attestation, events: readonly SourcedEvent[]): Promise<readonly Kept[]>;
  /** Spends a part of the budgets, and an approval, exactly once. Rejects with the reason if it cannot. */
  claim(claim: Claim): Promise<void>;
  /** On a linked home, which has no vault: has the ledger seal an approval's preview in its own. */
  sealPreview?: ((approvalId: string, preview: Preview) => Promise<Content>) | undefined;
  /** What was kept of a session, in order. */
  recall(sessionId: string): Recalled;
  /** Calls the listener with the newest entry's index whenever events given to `keep` get their receipt. */
  onLogged(listener: (from: Attestation, index: number) => void): void;
}
