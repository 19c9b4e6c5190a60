/** Bounds that producers and the ledger agree on. docs/reference/limits.md lists them for users. */
export const limits = {
  nameCharacters: 512,
  eventBytes: 16 * 1024,
  /** A tile stores an entry's length in 16 bits, and the attestation needs room too. */
  recordEventBytes: 60_000,
  /** Half of a NATS server's default max_payload, which leaves room for source digests. */
  frameBytes: 512 * 1024,
  frameEvents: 4096,
  aepEventBytes: 256 * 1024,
  aepBatchEvents: 1000,
  intentFacts: 24,
  jsonDepth: 64,
  futureMillis: 5 * 60_000,
} as const;
