// What a remote edge and its server say to each other.

import * as z from "zod/mini";
import { actionFilterShape } from "../ledger/lifecycle/action-filter.js";
import { statusShape } from "../ledger/state/machines.js";
import { extensionShape, provedShape } from "../ledger/team/feed.js";
import { machinePattern } from "../proto/ids.js";

export const teamRoute = "/team/v1";
/** Beside a machine's credential: the sign-in of its person. */
export const signInHeader = "ledger-sign-in";

const count = z.int().check(z.gte(0));
const label = z.string().check(z.maxLength(256));
const sha256 = z.string().check(z.regex(/^[0-9a-f]{64}$/));

export const ciShape = z.object({ provider: label, repository: label, run: label });

export const joinRequestShape = z.object({
  name: label,
  ci: z.optional(ciShape),
  /** The machine makes its own credential, so that joining again after a lost reply is a repeat. */
  tokenHash: sha256,
  /** The credential from an earlier joining, which lets the machine keep its id. */
  formerToken: z.optional(label),
});

export const joinAnswerShape = z.object({
  machine: z.string().check(z.regex(machinePattern)),
  person: z.string(),
  origin: z.string(),
  secret: z.string(),
});

/** Asks for the feed, and says how the edge is. */
export const feedRequestShape = z.object({
  nonce: label,
  /** The size of the newest tree that the edge knows, and the index of its newest record, or -1. */
  since: count,
  after: z.int().check(z.gte(-1)),
  status: statusShape,
  unsent: count,
  /** The edge is stopping, or `ledger flush` has just emptied it. */
  leaving: z.optional(z.enum(["stopping", "flushed"])),
});

export const framesAnswerShape = z.extend(extensionShape, {
  /** An evidence.v1.Receipt, in base64. */
  receipt: z.string(),
  proof: z.optional(z.string()),
  entry: z.optional(z.string()),
});

const text = z.string().check(z.maxLength(4096));

/** Entries by index, the newest, those of one action, those of one session, or those of the actions that match a filter. */
export const entriesRequestShape = z.union([
  z.object({ indexes: z.array(count).check(z.maxLength(64)) }),
  z.object({ newest: z.literal(true) }),
  z.object({ action: text }),
  z.object({ session: text }),
  /** Only an auditor may name a person. */
  z.object({ filter: actionFilterShape, person: z.optional(text) }),
]);

export const entriesAnswerShape = z.extend(extensionShape, {
  entries: z.array(provedShape),
  /** The id that the log knows the session by. */
  sessionId: z.optional(z.string()),
  /** The rows of the actions that match a filter, newest first. */
  actions: z.optional(z.array(z.looseObject({ actionId: z.string(), agent: z.string() }))),
});

export const bundleRequestShape = z.object({
  action: z.optional(z.array(text).check(z.maxLength(1024))),
  session: z.optional(text),
  agent: z.optional(text),
  /** What the machine will make of it, for the record of the export. */
  format: z.enum(["bundle", "html"]),
});

/** Where some parts of a vault pack belong. Their bytes are the body. */
export const partsQueryShape = z.object({
  folder: z.string().check(z.regex(/^[0-9a-f]{32}$/)),
  pack: z.string().check(z.regex(/^\d{1,15}-[0-9a-f]{16}$/)),
  key: z.string().check(z.regex(/^[\w-]{43}$/)),
  first: z.pipe(z.string().check(z.regex(/^\d{1,5}$/)), z.transform(Number)),
});

export type EntriesRequest = z.infer<typeof entriesRequestShape>;
export type JoinRequest = z.infer<typeof joinRequestShape>;
export type JoinAnswer = z.infer<typeof joinAnswerShape>;
export type FeedRequest = z.infer<typeof feedRequestShape>;
export type Ci = z.infer<typeof ciShape>;
