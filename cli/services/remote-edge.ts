// The one service of a home that has joined a team or is linked to a ledger. It runs inside `ledger up` itself.

import { mkdirSync } from "node:fs";
import type { RequestListener } from "node:http";
import { blindSpots } from "../../adapters/hooks/installed-clients.js";
import { watchHooks } from "../../adapters/hooks/watch.js";
import type { Config } from "../../infra/config.js";
import type { Home } from "../../infra/home.js";
import { choosePorts, urlOf } from "../../infra/ports.js";
import { warnOnce } from "../../infra/report.js";
import { version } from "../../infra/version.js";
import { repeat } from "../../infra/wait.js";
import { createEdge, type Edge } from "../../ingest/edge/context.js";
import { policyOf } from "../../ingest/edge/gate/policy-file.js";
import { Contact, gateMillis, within } from "../../ingest/edge/remote/contact.js";
import { RemoteTransport } from "../../ingest/edge/remote/transport.js";
import { identityOf } from "../../ledger/identity.js";
import { policyFold } from "../../ledger/state/policy.js";
import { type Membership, readMembership } from "../../ledger/team/membership.js";
import { hasCode } from "../../proto/errors.js";
import { encodeEvent } from "../../proto/event.js";
import { refused } from "../../proto/receipt.js";
import { addProducerRoutes, edgeService, serveLazily } from "./edge.js";
import type { ServerContact, Services, Status, UpOptions } from "./plan.js";

interface Running {
  readonly urls: Status["urls"];
  contact(): ServerContact;
  stop(): Promise<void>;
}

export class RemoteEdge implements Services {
  readonly #home: Home;
  #running: Running | undefined;

  constructor(home: Home) {
    this.#home = home;
  }

  get urls(): Status["urls"] {
    return this.#running?.urls ?? { bridge: null, gateway: null, nats: null };
  }

  async start(config: Config, { ports }: UpOptions): Promise<void> {
    const membership = readMembership(this.#home);
    if (membership)
      this.#running = await run(this.#home, { ...config, ports: { ...config.ports, ...ports } }, membership);
  }

  status(): Pick<Status, "processes" | "server"> {
    return { processes: [], server: this.#running?.contact() };
  }

  async stop(): Promise<void> {
    await this.#running?.stop();
  }
}

const waitMillis = { least: 1000, most: 20_000 };

async function run(home: Home, config: Config, membership: Membership): Promise<Running> {
  mkdirSync(home.edge, { recursive: true, mode: 0o700 });
  const identity = identityOf(home);
  const contact = new Contact(home, membership);
  const transport = new RemoteTransport(home, identity, contact);
  const edge = createEdge({ home, config, identity, transport, state: contact });
  const { spool } = edge.drain;
  const sealed = contact.records.follow(policyFold);

  /** The server must confirm the policy well within the time that it allows offline. */
  function patience(): number {
    const policy = sealed();
    try {
      return Math.round(
        Math.min(
          waitMillis.most,
          Math.max(waitMillis.least, policy ? policyOf(policy).offline / 3 : Number.POSITIVE_INFINITY),
        ),
      );
    } catch {
      // The gate denies under a policy that this version cannot read, and the report below says so.
      return Number.NaN;
    }
  }
  contact.start({
    report: () => ({
      status: {
        version,
        policyDigest: sealed()?.digest,
        problems: Number.isNaN(patience()) ? ["policy_unreadable"] : [],
        blindSpots: blindSpots(process.env),
      },
      unsent: spool.waitingEvents(),
    }),
    waitMillis: () => patience() || waitMillis.most,
    onConfirmed: () => transport.wake(),
    // A linked home of the first release kept no copy of its sessions, and their open calls must still pair.
    async onFirstFeed() {
      if (identity.machine) return;
      const { ServerReader } = await import("../../ingest/edge/remote/reading.js");
      for (const { agent, channel, event, sourceDigest } of (
        await new ServerReader(home).entries({ newest: true }, 3000)
      ).entries)
        transport.sessions.add({ agent, channel, events: [{ bytes: encodeEvent(event), sourceDigest }] });
    },
  });

  // A link carries only hooks, and its ledger has the usual ports on this very machine.
  const ports = identity.machine ? await portsFor(config) : undefined;
  const service = edgeService(edge, ports?.gateway);
  service.local.post("/flush", async () => {
    await edge.drain.flush();
    await contact.sync();
    await transport.flush();
    await contact.sync("flushed");
    return {};
  });
  await within(gateMillis, contact.sync()).catch(() => {});
  const bridge = ports && (await serveLazily(config.host, ports.bridge, () => loadBridge(edge)));
  const close = await service.listen();
  const tidy = async (): Promise<void> => {
    transport.sessions.forgetOld();
    if (!contact.problem) await transport.content.sweep();
  };
  const stops = [watchHooks(edge), repeat(300_000, tidy, warnOnce("the home could not be tidied"))];

  const url = (port: number | undefined): string | null =>
    port === undefined ? null : urlOf("http", config.host, port);
  return {
    urls: { bridge: url(ports?.bridge), gateway: url(ports?.gateway), nats: null },
    contact: () => ({
      connected: contact.problem === undefined,
      problem: contact.problem && refused(contact.problem),
      confirmedAt: contact.records.confirmedAt ? new Date(contact.records.confirmedAt).toISOString() : null,
    }),
    async stop() {
      bridge?.close().closeAllConnections();
      await close();
      const farewell = async (): Promise<void> => {
        await edge.drain.flush();
        await transport.flush();
        await transport.content.sweep(0);
      };
      if (!contact.problem) await within(3000, farewell()).catch(() => {});
      if (!contact.problem) await within(gateMillis, contact.sync("stopping")).catch(() => {});
      contact.stop();
      await Promise.all(stops.map((stop) => stop()));
    },
  };
}

/** Hooks need neither port, so one that is taken, as by another job on a CI runner, must not stop the edge. */
function portsFor({ host, ports }: Config): Promise<Config["ports"]> {
  const names = ["bridge", "gateway"] as const;
  return choosePorts(host, ports, names).catch((error: unknown) =>
    hasCode(error, "port_busy") ? choosePorts(host, { ...ports, bridge: 0, gateway: 0 }, names) : Promise.reject(error),
  );
}

async function loadBridge(edge: Edge): Promise<RequestListener> {
  const bridge = (await import("../../ingest/bridge.js")).createBridge(edge.access, edge.config);
  await addProducerRoutes(bridge, edge);
  await bridge.ready();
  return bridge.routing;
}
