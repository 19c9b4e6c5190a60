import type { Kind, Phase } from "./event.js";

/** The NATS names that users depend on. */
export const subjects = {
  stream: "EVIDENCE",
  allEvents: "evidence.events.>",
  checkpoints: "evidence.checkpoints",
  indexHeader: "Ledger-Index",
  event: (agent: string, kind: Kind, phase: Phase): string => `evidence.events.${agent}.${kind}.${phase}`,
  publish: (agent: string): string => `evidence.publish.${agent}`,
  /** The only place where a direct publisher may listen, and where its receipts go. */
  inboxPrefix: (agent: string): string => `_INBOX_${agent}`,
} as const;
