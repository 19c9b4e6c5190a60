import type { FastifyRequest } from "fastify";
import { receiptRoute } from "../../adapters/runtimes/receipt-route.js";
import { report } from "../../infra/report.js";
import { createBridge, leaseOf } from "../../ingest/bridge.js";
import { createEdge } from "../../ingest/edge/context.js";
import { createServer, transportTo } from "../../ingest/server/context.js";
import { openNatsGate } from "../../ingest/server/nats-gate.js";
import { startRetention } from "../../ingest/server/retention.js";
import { firstLinkRoutes } from "../../ingest/server/team/first-link-routes.js";
import { TeamListener } from "../../ingest/server/team/listener.js";
import { linkedMember, type Member } from "../../ingest/server/team/members.js";
import { memberRoutes } from "../../ingest/server/team/routes.js";
import { createTeamService } from "../../ingest/server/team/service.js";
import { vaultRoutes } from "../../ingest/server/vault-key.js";
import { teamRoute } from "../../ingest/team-protocol.js";
import { identityOf } from "../../ledger/identity.js";
import { loadKeyring } from "../../ledger/keys/keyring.js";
import { askSql } from "../../projectors/sql/client.js";
import { messageOf } from "../../proto/errors.js";
import { brokerOf } from "./connect.js";
import { addProducerRoutes, edgeService } from "./edge.js";
import { memberReadRoutes } from "./member-reads.js";
import { metricsRoute } from "./metrics.js";
import type { StartService } from "./plan.js";
import { readerRoutes } from "./reader-routes.js";

/** Composes the server's ways in, and the edge of the server's own home. */
export const start: StartService = async ({ home, config, plan }) => {
  const connect = brokerOf(home, plan.natsUrl);
  const [core, gate] = await Promise.all([connect("core"), connect("gate")]);
  const server = createServer(home, config, loadKeyring(home), core);
  const edge = createEdge({
    home,
    config,
    identity: identityOf(home),
    transport: transportTo(server),
    state: server.records,
  });
  const team = createTeamService(server, edge.access);
  const { addReaderRoutes, addSignInRoutes } = readerRoutes(team);
  const listener = new TeamListener(team, [memberRoutes, memberReadRoutes], (app) => {
    addReaderRoutes(app);
    addSignInRoutes(app);
  });

  const bridge = createBridge(edge.access, config);
  await addProducerRoutes(bridge, edge);
  const links = { team, memberOf: (request: FastifyRequest): Member => linkedMember(leaseOf(request)) };
  for (const routes of [memberRoutes, memberReadRoutes]) bridge.register(routes, { ...links, prefix: teamRoute });
  bridge.register(firstLinkRoutes, links);
  bridge.register(metricsRoute, { ...edge, intake: server.intake });
  addReaderRoutes(bridge);
  bridge.register(receiptRoute, { ...server, askSql: (query) => askSql(home, query) });

  const service = edgeService(edge, plan.ports.gateway);
  service.local.register(vaultRoutes);
  service.local.get("/team/heard", () => [...team.presence.heard]);
  service.local.post("/team/open", () => listener.open().then(() => ({})));
  service.local.get("/team/problem", () => ({ problem: listener.problem }));

  openNatsGate(gate, server.intake);
  const [closeEdge] = await Promise.all([
    service.listen(),
    bridge.listen({ host: config.host, port: plan.ports.bridge }),
    // An expired certificate must not stop the home's own recording, or the command that mends it.
    listener
      .open()
      .catch((error: unknown) => report("error", "the team's listener is closed", { cause: messageOf(error) })),
    gate.flush(),
  ]);
  startRetention(server);
  return async () => {
    await Promise.all([bridge.close(), listener.close(), closeEdge()]);
  };
};
