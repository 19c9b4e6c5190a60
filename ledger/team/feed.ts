// A feed is the records that one edge needs: those that bind everyone, and its own. Inclusion proofs show that each is
// in the log. A statement under the log's key shows that none was left out, and its nonce that the answer is new.
import { hash } from "node:crypto";
import * as z from "zod/mini";
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { native } from "../keys/native.js";
import { chainOf, rotationType } from "../keys/rotation.js";
import { type KeyChain, newestKey } from "../proofs/key-chain.js";
import type { Signer } from "../proofs/note.js";
import { openText, signText } from "../proofs/signed-text.js";

export const sharedTypes = ["genesis", rotationType, "policy", "freeze", "attestation", "adapter_selection"];
export const ownTypes = ["lease", "hook_install", "hook_health", "approval"];

const statementShape = z.object({
  nonce: z.string(),
  /** The machine, or the linked agent, whose feed it is. */
  member: z.string(),
  size: z.number(),
  root: z.string(),
  /** How many records the whole feed has under that tree, and their digest. */
  count: z.number(),
  digest: z.string(),
  /** The public key that content is sealed to, in base64. */
  vaultKey: z.optional(z.string()),
});

export type FeedStatement = z.infer<typeof statementShape>;

/** A checkpoint, and the proof that it extends the one that the edge named. */
export const extensionShape = z.object({ checkpoint: z.string(), consistency: z.array(z.string()) });
export const provedShape = z.object({ index: z.number(), entry: z.string(), proof: z.array(z.string()) });
export const feedAnswerShape = z.extend(extensionShape, { records: z.array(provedShape), statement: z.string() });

export type Extension = z.infer<typeof extensionShape>;
export type FeedAnswer = z.infer<typeof feedAnswerShape>;

/** The shared records and an edge's own are digested apart, so that the server digests each record once. */
export interface FeedDigest {
  readonly shared: string;
  readonly own: string;
}

export const emptyFeed: FeedDigest = { shared: "", own: "" };

export function chained(digest: string, { index, bytes }: Pick<Entry, "index" | "bytes">): string {
  return hash("sha256", Buffer.concat([Buffer.from(`${digest} ${index} `), bytes]), "base64");
}

export function withRecord({ shared, own }: FeedDigest, entry: Entry): FeedDigest {
  const isShared = sharedTypes.includes(entry.event.record?.type ?? "");
  return isShared ? { shared: chained(shared, entry), own } : { shared, own: chained(own, entry) };
}

export function formatDigest({ shared, own }: FeedDigest): string {
  return `${shared} ${own}`;
}

export function signFeed(statement: FeedStatement, log: Signer): string {
  return signText("feed", statement, log);
}

/** The log's keys as the records name them. They must include the pinned one, which vouches for the rest. */
export function chainIn(records: readonly Entry[], pinned: string | undefined): KeyChain {
  const [first] = records;
  const rotations = records.filter(({ event }) => event.record?.type === rotationType);
  const chain = first && chainOf(native, first, rotations);
  if (chain?.some(({ verifier }) => verifier.text === (pinned ?? verifier.text))) return chain;
  throw new LedgerError("untrusted_key", "its keys are not those of the log that this machine joined.");
}

export function openFeed(signed: string, chain: KeyChain): FeedStatement {
  return statementShape.parse(openText(native, "feed", signed, newestKey(chain)));
}
