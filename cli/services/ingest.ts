import { once } from "node:events";
import { rmSync } from "node:fs";
import { hookProviders } from "../../adapters/hooks/providers.js";
import { transcriptSources } from "../../adapters/hooks/transcripts.js";
import { otlpRoutes } from "../../adapters/otlp/route.js";
import { receiptRoute } from "../../adapters/runtimes/receipt-route.js";
import { vendors } from "../../adapters/vendors/list.js";
import { createPricer } from "../../adapters/vendors/prices.js";
import { createHttpServer } from "../../infra/http.js";
import { shortSocketPath } from "../../infra/socket.js";
import { createBridge, leaseOf } from "../../ingest/bridge.js";
import { createGate } from "../../ingest/edge/gate/create-gate.js";
import { controlRoutes } from "../../ingest/edge/gate/routes.js";
import { Gateway } from "../../ingest/edge/gateway/gateway.js";
import { gatewayRoutes } from "../../ingest/edge/gateway/routes.js";
import { localHookHost } from "../../ingest/edge/hooks/host.js";
import { hookRoutes } from "../../ingest/edge/hooks/routes.js";
import { linkedRoutes } from "../../ingest/linked/routes.js";
import { aepRoutes } from "../../ingest/routes/aep.js";
import { eventRoutes } from "../../ingest/routes/events.js";
import { localRoutes } from "../../ingest/routes/local.js";
import { producerRoutes } from "../../ingest/routes/producers.js";
import { createIngest } from "../../ingest/server/context.js";
import { logOwnRecord } from "../../ingest/server/log-record.js";
import { openNatsGate } from "../../ingest/server/nats-gate.js";
import { startRetention } from "../../ingest/server/retention.js";
import { vaultRoutes } from "../../ingest/server/vault-key.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { ReadLog } from "../../projectors/http/reads.js";
import { readRoutes } from "../../projectors/http/routes.js";
import { watchRoutes } from "../../projectors/http/watch/routes.js";
import { askSql } from "../../projectors/sql/client.js";
import { brokerOf } from "./connect.js";
import { metricsRoute } from "./metrics.js";
import type { StartService } from "./plan.js";

/** Composes every way in: the bridge, the gateway, the home's socket, the NATS gate and the spool. */
export const start: StartService = async ({ home, config, plan }) => {
  const keyring = loadKeyring(home);
  const connect = brokerOf(home, plan.natsUrl);
  const [core, gate] = await Promise.all([connect("core"), connect("gate")]);
  const ingest = createIngest(home, config, keyring, core);
  const control = createGate(ingest);

  const bridge = createBridge(ingest.access, config);
  bridge.register(aepRoutes, ingest);
  bridge.register(eventRoutes, ingest);
  bridge.register(otlpRoutes, ingest);
  bridge.register(linkedRoutes, ingest);
  bridge.register(metricsRoute, ingest);
  const reading = { home, leaseOf, reads: new ReadLog((event) => logOwnRecord(ingest.intake, event)) };
  bridge.register(readRoutes, reading);
  bridge.register(watchRoutes, reading);
  bridge.register(receiptRoute, { ...ingest, askSql: (query) => askSql(home, query) });

  const price = createPricer(config.gateway.prices);
  const gateway = new Gateway(ingest, { port: plan.ports.gateway, vendors, price, guard: control });

  const local = createHttpServer();
  local.register(localRoutes, ingest);
  local.register(producerRoutes, ingest);
  local.register(hookRoutes, {
    home,
    drain: ingest.drain,
    host: localHookHost(ingest, control),
    dialects: hookProviders,
    transcripts: transcriptSources(config),
  });
  local.register(controlRoutes, { gate: control });
  local.register(gatewayRoutes, { gateway });
  local.register(vaultRoutes);

  openNatsGate(gate, ingest.intake);
  rmSync(home.ingestSocket, { force: true });
  await Promise.all([
    bridge.listen({ host: config.host, port: plan.ports.bridge }),
    once(gateway.server.listen(plan.ports.gateway, config.host), "listening"),
    local.listen({ path: shortSocketPath(home.ingestSocket) }),
    gate.flush(),
  ]);
  startRetention(ingest);
  ingest.drain.keepFlushing();

  // Whatever is cut off has no receipt, so its producer still holds it.
  return async () => {
    await Promise.all([bridge.close(), gateway.close(), local.close()]);
  };
};
