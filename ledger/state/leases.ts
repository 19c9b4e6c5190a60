// A lease lets the holder of a token act as one agent, within some scopes. Its terms are in the log and not in the
// token, so it can be renewed without changing the token.

import { hash } from "node:crypto";
import * as z from "zod/mini";
import { LedgerError } from "../../proto/errors.js";
import type { Event } from "../../proto/event.js";
import { describeSpan } from "../../proto/time.js";
import { fitsStars } from "../../proto/wildcards.js";
import { roles } from "./machines.js";
import { parsedIn, type RecordFold, recordEvent } from "./record.js";
import { leaseIdOf, leaseIdOfHash, newToken } from "./tokens.js";

export const scopes = [
  "hook:observe",
  "hook:control",
  "gateway:llm",
  "events:write",
  "evidence:read",
  "details:read",
  "vault:read",
  "intents:run",
] as const;
/** Only a person's sign-in has these, since the log must say who used them. */
export const personalScopes = ["approvals:decide", "alerts:ack", "team:admin"] as const;
const allScopes = [...scopes, ...personalScopes];
export type Scope = (typeof allScopes)[number];

const signInShape = z.object({
  person: z.string(),
  roles: z.array(z.enum(roles)),
  via: z.enum(["oidc", "key"]),
  /** For a terminal: the lease of the browser in which its code was typed. */
  confirmedBy: z.optional(z.string()),
});

/** The person who holds a lease, by their pseudonym, and how they proved it. */
export type SignIn = z.infer<typeof signInShape>;

export interface LeaseTerms {
  readonly agent: string;
  readonly scopes: readonly Scope[];
  /** Route prefixes such as `/hooks` or `/openai`. Absent means any. */
  readonly routes?: readonly string[] | undefined;
  /** Model names, in which `*` matches anything. Absent means any. */
  readonly models?: readonly string[] | undefined;
  /** Requests a minute. Absent means no limit. */
  readonly rpm?: number | undefined;
  /** Milliseconds since 1970, as are all of a lease's times. */
  readonly expiresAt: number;
  readonly signIn?: SignIn | undefined;
}

export interface Lease extends LeaseTerms {
  readonly id: string;
  /** The SHA-256 of the token, which itself is stored nowhere. */
  readonly tokenHash: string;
  readonly issuedAt: number;
  readonly revokedAt?: number | undefined;
  /** The joined machine that issued it. It opens only that machine's own gateway, bridge and hooks. */
  readonly machine?: string | undefined;
}

const texts = z.optional(z.array(z.string()));
const leaseShape: z.ZodMiniType<Lease> = z.object({
  id: z.string(),
  agent: z.string(),
  // A scope from a newer version allows nothing here.
  scopes: z.pipe(
    z.array(z.string()),
    z.transform((named) => named.flatMap((name) => allScopes.find((scope) => scope === name) ?? [])),
  ),
  routes: texts,
  models: texts,
  rpm: z.optional(z.number()),
  tokenHash: z.string(),
  issuedAt: z.number(),
  expiresAt: z.number(),
  signIn: z.optional(signInShape),
});

export const leaseRecord = z.discriminatedUnion("change", [
  z.object({ change: z.literal("issued"), lease: leaseShape }),
  z.object({ change: z.literal("renewed"), id: z.string(), expiresAt: z.number() }),
  z.object({ change: z.literal("revoked"), id: z.string(), at: z.number() }),
]);

type LeaseRecord = z.infer<typeof leaseRecord>;

export type Leases = Map<string, Lease>;

/** Every lease by its id. */
export const leaseFold: RecordFold<Leases> = {
  types: ["lease"],
  initial: () => new Map(),
  evolve(leases, entry) {
    const record = parsedIn(entry, "lease", leaseRecord);
    if (!record) return leases;
    if (record.change === "issued") return leases.set(record.lease.id, { ...record.lease, machine: entry.machine });
    const lease = leases.get(record.id);
    if (!lease || lease.revokedAt !== undefined) return leases;
    return leases.set(
      lease.id,
      record.change === "renewed" ? { ...lease, expiresAt: record.expiresAt } : { ...lease, revokedAt: record.at },
    );
  },
};

/** Makes a lease. It is in force once `event` is logged. */
export function issueLease(terms: LeaseTerms, now: number): { token: string; lease: Lease; event: Event } {
  const token = newToken();
  return { token, ...leaseWithHash(terms, hash("sha256", token), now) };
}

/** Makes a lease for a token that its holder has made. */
export function leaseWithHash(terms: LeaseTerms, tokenHash: string, now: number): { lease: Lease; event: Event } {
  const lease = { ...terms, id: leaseIdOfHash(tokenHash), tokenHash, issuedAt: now };
  return { lease, event: leaseEvent({ change: "issued", lease }) };
}

export function renewLease(id: string, expiresAt: number): Event {
  return leaseEvent({ change: "renewed", id, expiresAt });
}

export function revokeLease(id: string, at: number): Event {
  return leaseEvent({ change: "revoked", id, at });
}

/** A joined machine's leases count on that machine alone, and the ledger's own count nowhere else. */
export function leaseOfToken(leases: Leases, token: string, machine?: string): Lease | undefined {
  const lease = leases.get(leaseIdOf(token));
  return lease?.tokenHash === hash("sha256", token) && lease.machine === machine ? lease : undefined;
}

export function leaseState(lease: Lease, at: number): "active" | "expired" | "revoked" {
  if (lease.revokedAt !== undefined && lease.revokedAt <= at) return "revoked";
  return lease.expiresAt <= at ? "expired" : "active";
}

/** What a request needs of its lease. */
export interface Need {
  /** Any one of these will do. */
  readonly scopes: readonly Scope[];
  /** The names of the route, such as `/hooks` and its full path. */
  readonly routes?: readonly string[] | undefined;
  readonly model?: string | undefined;
}

/** Returns the lease if it allowed this at the time `at`, and throws the reason if not. */
export function permit(lease: Lease | undefined, need: Need, at: number): Lease {
  const remedy = lease?.signIn
    ? 'Sign in again, with "ledger login" or in Watch'
    : 'Get a new one with "ledger lease issue"';
  if (!lease) throw new LedgerError("lease_unknown", `this ledger did not issue that lease. ${remedy}.`);
  const whose = lease.signIn ? "your sign-in" : `the lease for ${lease.agent}`;
  const state = leaseState(lease, at);
  if (state === "revoked") throw new LedgerError("lease_revoked", `${whose} was revoked. ${remedy}.`);
  if (state === "expired")
    throw new LedgerError("lease_expired", `${whose} ended ${describeSpan(at - lease.expiresAt)} ago. ${remedy}.`);
  const forbid = (what: string): LedgerError =>
    new LedgerError(
      "lease_forbidden",
      `${whose} does not allow ${what}. ${lease.signIn ? "Ask an admin for the role" : remedy}.`,
    );
  const { routes, model } = need;
  if (!need.scopes.some((scope) => lease.scopes.includes(scope))) throw forbid(`the scope ${need.scopes[0]}`);
  if (routes && lease.routes && !lease.routes.some((allowed) => routes.some((route) => isUnder(route, allowed))))
    throw forbid(`the route ${routes[0]}`);
  if (model !== undefined && lease.models && !lease.models.some((pattern) => fitsStars(model, pattern)))
    throw forbid(`the model ${JSON.stringify(model)}`);
  return lease;
}

function isUnder(route: string, allowed: string): boolean {
  return allowed === "*" || `${route}/`.startsWith(allowed.endsWith("/") ? allowed : `${allowed}/`);
}

function leaseEvent(record: LeaseRecord): Event {
  return recordEvent("lease", record);
}
