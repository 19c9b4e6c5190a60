// Composes an edge's ways in. A single home and a joined machine run the same ones.

import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { createServer, type RequestListener, type Server } from "node:http";
import type { FastifyInstance } from "fastify";
import { hookProviders } from "../../adapters/hooks/providers.js";
import { transcriptSources } from "../../adapters/hooks/transcripts.js";
import { preferFast } from "../../infra/footprint.js";
import { createHttpServer } from "../../infra/http.js";
import { shortSocketPath } from "../../infra/socket.js";
import { CallMonitor } from "../../ingest/edge/alerts/call-monitor.js";
import { ChangeObserver } from "../../ingest/edge/changes/observer.js";
import type { Edge } from "../../ingest/edge/context.js";
import { type Control, createGate } from "../../ingest/edge/gate/create-gate.js";
import { journalIn } from "../../ingest/edge/gateway/call-spool-depth.js";
import type { Gateway } from "../../ingest/edge/gateway/gateway.js";
import { gatewayRoutes } from "../../ingest/edge/gateway/routes.js";
import { hookHost } from "../../ingest/edge/hooks/host.js";
import { hookRoutes } from "../../ingest/edge/hooks/routes.js";
import type { HookWatcher } from "../../ingest/edge/hooks/watcher.js";
import { OpenCalls } from "../../ingest/edge/sandbox/open-calls.js";
import { sandboxRoutes } from "../../ingest/edge/sandbox/routes.js";
import { detailRoutes, localDetailRoutes } from "../../ingest/routes/details.js";
import { localRoutes } from "../../ingest/routes/local.js";
import { producerRoutes } from "../../ingest/routes/producers.js";
import { refused } from "../../proto/receipt.js";

export interface EdgeService {
  /** The home's socket. Add any further routes before `listen`. */
  readonly local: FastifyInstance;
  /** Opens the socket, and the gateway's port if it has one. The result closes them. */
  listen(): Promise<() => Promise<void>>;
}

export function edgeService(edge: Edge, gatewayPort: number | undefined): EdgeService {
  const { home, config, drain } = edge;
  const monitor = new CallMonitor(edge);
  const gate = createGate(edge, monitor);
  let loaded: Promise<Gateway> | undefined;
  const gateway = (): Promise<Gateway> => {
    loaded ??= loadGateway(edge, gate, gatewayPort ?? 0);
    return loaded;
  };

  const local = createHttpServer();
  local.register(localRoutes, edge);
  local.register(producerRoutes, edge);
  local.register(localDetailRoutes, edge);
  const transcripts = { ...transcriptSources(config), gatewayCaughtUp: () => loaded?.then((open) => open.caughtUp()) };
  const openCalls = new OpenCalls();
  const watchers: HookWatcher[] = [monitor, new ChangeObserver(edge), openCalls];
  local.register(hookRoutes, {
    home,
    drain,
    host: hookHost(edge, gate, watchers),
    dialects: hookProviders,
    transcripts,
  });
  local.register(gatewayRoutes, { gateway });
  local.register(sandboxRoutes, { state: edge.state, gate, openCalls });

  async function listen(): Promise<() => Promise<void>> {
    // The gateway is loaded when it is first used, unless it has calls to recover from before a crash.
    if (gatewayPort !== undefined && existsSync(journalIn(home.spool))) await gateway();
    const port =
      gatewayPort === undefined
        ? undefined
        : await serveLazily(config.host, gatewayPort, async () => (await gateway()).serve);
    rmSync(home.ingestSocket, { force: true });
    await local.listen({ path: shortSocketPath(home.ingestSocket) });
    const stopDraining = drain.keepFlushing();
    // Whatever is cut off has no receipt, so its producer still holds it.
    return async () => {
      stopDraining();
      await Promise.all([
        loaded?.then((open) => open.close(() => port?.close().closeAllConnections())) ?? port?.close(),
        local.close(),
      ]);
    };
  }
  return { local, listen };
}

/** The bridge's routes that take events. */
export async function addProducerRoutes(bridge: FastifyInstance, edge: Edge): Promise<void> {
  const [{ aepRoutes }, { eventRoutes }, { otlpRoutes }] = await Promise.all([
    import("../../ingest/routes/aep.js"),
    import("../../ingest/routes/events.js"),
    import("../../adapters/otlp/route.js"),
  ]);
  for (const routes of [aepRoutes, eventRoutes, otlpRoutes, detailRoutes]) bridge.register(routes, edge);
}

/** Listens at once, and loads what answers at the first request. Most laptops never use these ports. */
export async function serveLazily(host: string, port: number, load: () => Promise<RequestListener>): Promise<Server> {
  let listener: RequestListener | undefined;
  let loading: Promise<RequestListener> | undefined;
  const server = createServer({ keepAliveTimeout: 72_000 }, (request, response) => {
    if (listener) return listener(request, response);
    loading ??= load();
    loading.then(
      (loadedListener) => {
        listener = loadedListener;
        listener(request, response);
      },
      (error: unknown) => response.writeHead(500).end(JSON.stringify(refused(error))),
    );
  });
  await once(server.listen(port, host), "listening");
  return server;
}

async function loadGateway(edge: Edge, guard: Control, port: number): Promise<Gateway> {
  preferFast();
  const [{ Gateway }, { vendors }, { createPricer }] = await Promise.all([
    import("../../ingest/edge/gateway/gateway.js"),
    import("../../adapters/vendors/list.js"),
    import("../../adapters/vendors/prices.js"),
  ]);
  return new Gateway(edge, { port, vendors, price: createPricer(edge.config.gateway.prices), guard });
}
