// What an edge needs in order to make digests and session pseudonyms. It holds no signing key.
import { createHmac } from "node:crypto";
import type { Home } from "../infra/home.js";
import { machineOrigin } from "./digests.js";
import { ensureKeyring, type Keyring, loadVerifier } from "./keys/keyring.js";
import { type Membership, readMembership } from "./team/membership.js";

export interface Identity {
  /** What session pseudonyms derive from: the log's origin, and on a joined machine that machine's id too. */
  readonly origin: string;
  readonly machine?: string | undefined;
  readonly person?: string | undefined;
  /** A key for one purpose. */
  derive(purpose: string): Buffer;
  digestKey(agent: string): Buffer;
}

/** A home's identity. A home that has neither joined a team nor been used gets its keys here. */
export function identityOf(home: Home): Identity {
  const membership = readMembership(home);
  if (membership) return identityIn(membership);
  const { origin, derive, digestKey } = ensureKeyring(home);
  return { origin, derive, digestKey };
}

/** The `origin` of a home's identity. It creates nothing, and throws if the home has no ledger. */
export function originOf(home: Home): string {
  const membership = readMembership(home);
  return membership ? identityIn(membership).origin : loadVerifier(home).name;
}

/** The verifier key of the log that a home records in. On a joined machine it is the pinned one. */
export function logKeyOf(home: Home): string | undefined {
  const membership = readMembership(home);
  return membership ? membership.key : loadVerifier(home).text;
}

/** The secret that a machine is given when it joins. */
export function machineSecret(keyring: Pick<Keyring, "derive">, machine: string): Buffer {
  return keyring.derive(`machine secret v1\0${machine}`);
}

/** The keys that derive from a machine's secret, as a home's derive from its own. */
export function keysFrom(secret: Buffer): Pick<Identity, "derive" | "digestKey"> {
  const derive = (purpose: string): Buffer => createHmac("sha256", secret).update(purpose).digest();
  return { derive, digestKey: (agent) => derive(`digest key v1\0${agent}`) };
}

/** The digest key that an entry's producer had, for the home that keeps the log. It can derive a joined machine's. */
export function digestKeyOf(
  identity: Identity,
  { agent, machine }: { agent: string; machine?: string | undefined },
): Buffer {
  return (machine && machine !== identity.machine ? keysFrom(machineSecret(identity, machine)) : identity).digestKey(
    agent,
  );
}

function identityIn(membership: Membership): Identity {
  if (membership.version === 1) {
    const key = Buffer.from(membership.digestKey, "base64");
    return { ...keysFrom(key), origin: membership.origin, digestKey: () => key };
  }
  const { origin, machine, person, secret } = membership;
  return { ...keysFrom(Buffer.from(secret, "base64")), origin: machineOrigin(origin, machine), machine, person };
}
