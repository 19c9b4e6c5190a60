// link.json says which ledger a home without a log reports to. Version 1 is a link to another user's ledger, under a
// lease for one agent. Version 2 is a machine that has joined a team.

import { readIfPresent, replaceFileSync } from "../../infra/files.js";
import { type Home, newerFormat } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { isObject } from "../../proto/fields.js";
import { parsedJson } from "../../proto/json.js";

export interface Linked {
  readonly version: 1;
  readonly url: string;
  readonly lease: string;
  readonly origin: string;
  readonly agent: string;
  /** The agent's, in base64. */
  readonly digestKey: string;
  /** The log's verifier key. A link without one pins the key that it is first shown. */
  readonly key?: string | undefined;
  readonly scopes?: readonly string[] | undefined;
}

export interface Joined {
  readonly version: 2;
  readonly url: string;
  /** The machine's credential. */
  readonly lease: string;
  readonly origin: string;
  readonly key: string;
  /** The server's certificate, unless an authority that this machine trusts vouched for it. */
  readonly certificate?: string | undefined;
  readonly machine: string;
  readonly person: string;
  /** What this machine's digest keys derive from, in base64. */
  readonly secret: string;
}

export type Membership = Linked | Joined;

/** Whose feed it is: a joined machine's, or that of an agent's linked homes. */
export function memberId(membership: { machine: string } | { agent: string }): string {
  return "machine" in membership ? membership.machine : `link:${membership.agent}`;
}

/** Why a home that has link.json cannot answer from a log, as the first sentence of an error. */
export function whyNoLog(home: Home): string {
  const membership = readMembership(home);
  return membership?.version === 2
    ? `this machine has joined the team at ${membership.url}, and has no log of its own.`
    : `${home.root} is linked to a ledger elsewhere, and has no log.`;
}

export function writeMembership(home: Home, membership: Membership): void {
  replaceFileSync(home.link, `${JSON.stringify(membership, null, 2)}\n`);
}

/** The SDK reads this too, and must load no schema library. */
export function readMembership(home: Home): Membership | undefined {
  const file = readIfPresent(home.link);
  if (!file) return undefined;
  const json = parsedJson(file);
  const fields = isObject(json) ? json : {};
  const damaged = (): never => {
    const remedy = 'Delete it, then run "ledger join" or "ledger link" again';
    throw new LedgerError("home_invalid", `${home.link} is damaged. ${remedy}.`);
  };
  const text = (value: unknown): string => (typeof value === "string" ? value : damaged());
  const optional = (value: unknown): string | undefined => (value === undefined ? value : text(value));
  const { version, url, lease, origin, key, agent, digestKey, scopes, certificate, machine, person, secret } = fields;
  if (Number(version) > 2) throw newerFormat(home.link, version);
  const shared = { url: text(url), lease: text(lease), origin: text(origin) };
  if (version === 1) {
    const granted = Array.isArray(scopes) ? scopes.map(text) : undefined;
    return { version, ...shared, agent: text(agent), digestKey: text(digestKey), key: optional(key), scopes: granted };
  }
  if (version !== 2) return damaged();
  const own = { machine: text(machine), person: text(person), secret: text(secret) };
  return { version, ...shared, key: text(key), certificate: optional(certificate), ...own };
}
