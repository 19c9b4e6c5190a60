// Finds the ledger. Clients with the same connection settings share one link, so their events stay in one order.
import { type Home, locateHome } from "../../infra/home.js";
import { callSocket } from "../../infra/socket.js";
import { type Bridge, callBridge } from "../../ingest/edge/delivery/http.js";
import { type NatsCredentials, natsTransport, publisherOf } from "../../ingest/edge/delivery/nats.js";
import { Publisher } from "../../ingest/edge/delivery/publisher.js";
import { localTransport } from "../../ingest/edge/delivery/socket.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { identityOf } from "../../ledger/identity.js";
import type { Channel } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import { agentPattern } from "../../proto/ids.js";
import { refused } from "../../proto/receipt.js";
import { BridgeLink } from "./bridge-link.js";
import { withDetails } from "./details.js";
import { directLink, type Link, publishing, timeoutMillis } from "./link.js";
import { outboxDrain, outboxFor } from "./outbox.js";
import { warn } from "./warn.js";

export interface Connection {
  /** Without a lease or NATS credentials it names the agent. With them it is only a claim. */
  readonly agentId?: string | undefined;
  /** The bridge's address. The default is `LEDGER_URL`. */
  readonly url?: string | undefined;
  /** The default is `LEDGER_LEASE`. */
  readonly lease?: string | undefined;
  /** Publishes on NATS, with what `ledger nats credentials --role publisher` prints. */
  readonly nats?: NatsCredentials | undefined;
  /** The default is `LEDGER_HOME`, else `~/.evidence-ledger`. If you give a home, `LEDGER_URL` is ignored. */
  readonly home?: string | undefined;
  /** Where events for a remote ledger wait. The default is `LEDGER_OUTBOX`, else `outbox/` in the home. */
  readonly outbox?: string | undefined;
}

const links = new Map<string, Link>();

/** Only the home's socket lets a caller choose its channel, so a link with a `channel` always uses that socket. */
export function linkFor(connection: Connection, channel?: Channel): Link {
  try {
    const { nats, outbox = process.env.LEDGER_OUTBOX || undefined } = connection;
    const home = locateHome(connection.home);
    const agent = agentIdOf(connection.agentId);
    if (!channel && nats)
      return shared([nats.url, nats.user], () => withDetails(natsLink(nats, outboxFor(home, nats.url, outbox))));
    const bridge = channel ? undefined : bridgeOf(connection);
    if (!bridge) {
      const post = (body: string): Promise<Buffer> =>
        callSocket(home.ingestSocket, `/producers/${agent}/details`, { body: Buffer.from(body), timeoutMillis });
      return shared([home.root, agent, channel], () => withDetails(homeLink(home, agent, channel ?? "api"), post));
    }
    const spool = outboxFor(home, bridge.url, outbox);
    const timed = { ...bridge, timeoutMillis };
    const post = (body: string): Promise<Buffer> =>
      callBridge(timed, "/api/v1/details", Buffer.from(body), "application/json");
    return shared([bridge.url, bridge.lease], () => withDetails(new BridgeLink(timed, home, spool, agent), post));
  } catch (error) {
    warn(refused(error));
    return { send: async () => ({ state: "refused", ...refused(error) }), flush: async () => false, spoolNow() {} };
  }
}

export function bridgeOf({ home, ...given }: Connection): Bridge | undefined {
  const { url = home ? undefined : process.env.LEDGER_URL, lease = process.env.LEDGER_LEASE } = given;
  if (!url) return undefined;
  if (lease?.trim()) return { url, lease: lease.trim() };
  throw new LedgerError("lease_missing", `${url} needs a lease. Set LEDGER_LEASE to one from "ledger lease issue".`);
}

/** Flushes every client of this process. */
export async function flush(withinMillis = 5000): Promise<boolean> {
  return (await Promise.all([...links.values()].map((link) => link.flush(withinMillis)))).every(Boolean);
}

/** The nearest valid agent id, since refusing a name would lose its events. */
export function agentIdOf(name: unknown): string {
  const id = String(name ?? "")
    .replace(/[^\w-]+/g, "-")
    .replace(/^[_-]+/, "");
  return id.slice(0, 64) || "default";
}

function shared(key: readonly (string | undefined)[], open: () => Link): Link {
  const known = links.get(key.join("\0"));
  if (known) return known;
  const link = open();
  if (links.size === 0) process.on("exit", spoolAll);
  links.set(key.join("\0"), link);
  return link;
}

function spoolAll(): void {
  for (const link of links.values()) link.spoolNow();
}

function homeLink(home: Home, agent: string, channel: Channel): Link {
  const identity = identityOf(home);
  const transport = localTransport(home, timeoutMillis);
  const publisher = new Publisher({ ...publishing, from: { agent, channel }, transport, spool: new Spool(home.spool) });
  return directLink(publisher, { agent, origin: identity.origin, digestKey: identity.digestKey(agent) });
}

function natsLink(credentials: NatsCredentials, spool: Spool): Link {
  const { origin, digestKey } = credentials;
  const agent = publisherOf(credentials);
  if (!agentPattern.test(agent) || !origin || !digestKey)
    throw new LedgerError("usage", 'pass all that "ledger nats credentials --role publisher" prints as `nats`.');
  const transport = natsTransport(credentials, timeoutMillis);
  const drain = outboxDrain(spool, transport, (owner) => owner === agent);
  const onSpool = (): void => drain.wake();
  const publisher = new Publisher({ ...publishing, from: { agent, channel: "nats" }, transport, spool, onSpool });
  drain.wake();
  return directLink(publisher, { agent, origin, digestKey: Buffer.from(digestKey, "base64") });
}
