// link.json says which ledger a home without a log reports to. Version 1 is a link to another user's ledger, under a
// lease for one agent. Version 2 is a machine that has joined a team.

import * as z from "zod/mini";
import { readIfPresent, replaceFileSync } from "../../infra/files.js";
import { type Home, newerFormat } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { parsedJson } from "../../proto/json.js";

const linkShape = z.object({
  version: z.literal(1),
  url: z.string(),
  lease: z.string(),
  origin: z.string(),
  agent: z.string(),
  /** The agent's, in base64. */
  digestKey: z.string(),
  /** The log's verifier key. A link without one pins the key that it is first shown. */
  key: z.optional(z.string()),
  scopes: z.optional(z.array(z.string())),
});

const joinedShape = z.object({
  version: z.literal(2),
  url: z.string(),
  /** The machine's credential. */
  lease: z.string(),
  origin: z.string(),
  key: z.string(),
  /** The server's certificate, unless an authority that this machine trusts vouched for it. */
  certificate: z.optional(z.string()),
  machine: z.string(),
  person: z.string(),
  /** What this machine's digest keys derive from, in base64. */
  secret: z.string(),
});

export type Linked = z.infer<typeof linkShape>;
export type Joined = z.infer<typeof joinedShape>;
export type Membership = Linked | Joined;

/** Whose feed it is: a joined machine's, or that of an agent's linked homes. */
export function memberId(membership: { machine: string } | { agent: string }): string {
  return "machine" in membership ? membership.machine : `link:${membership.agent}`;
}

export function writeMembership(home: Home, membership: Membership): void {
  replaceFileSync(home.link, `${JSON.stringify(membership, null, 2)}\n`);
}

export function readMembership(home: Home): Membership | undefined {
  const file = readIfPresent(home.link);
  if (!file) return undefined;
  const json = parsedJson(file);
  const { version = 0 } = z.object({ version: z.number() }).safeParse(json).data ?? {};
  if (version > 2) throw newerFormat(home.link, version);
  const membership = z.union([linkShape, joinedShape]).safeParse(json).data;
  if (membership) return membership;
  throw new LedgerError(
    "home_invalid",
    `${home.link} is damaged. Delete it, then run "ledger join" or "ledger link" again.`,
  );
}
