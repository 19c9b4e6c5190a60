// What people use, as against machines: Watch, the read routes, approvals and signing in.
import type { FastifyInstance } from "fastify";
import { leaseOf } from "../../ingest/bridge.js";
import { logOwnRecord } from "../../ingest/server/log-record.js";
import { listenerSignInRoutes } from "../../ingest/server/sign-in/listener-routes.js";
import { type SignInRoutes, signInRoutes } from "../../ingest/server/sign-in/routes.js";
import { SignIns } from "../../ingest/server/sign-in/sign-ins.js";
import { Terminals } from "../../ingest/server/sign-in/terminals.js";
import type { TeamService } from "../../ingest/server/team/service.js";
import { alertRoutes } from "../../projectors/alerts/routes.js";
import { approvalRoutes } from "../../projectors/http/approvals.js";
import { fleetRoute } from "../../projectors/http/fleet.js";
import type { ReadHost } from "../../projectors/http/host.js";
import { ReadLog } from "../../projectors/http/reads.js";
import { readRoutes } from "../../projectors/http/routes.js";
import { watchRoutes } from "../../projectors/http/watch/routes.js";

export interface ReaderRoutes {
  /** For the bridge and for the team's listener. */
  addReaderRoutes(app: FastifyInstance): void;
  /** For the team's listener alone. */
  addSignInRoutes(app: FastifyInstance): void;
}

export function readerRoutes(team: TeamService): ReaderRoutes {
  const { home, intake } = team.server;
  const record: ReadHost["record"] = (event, by) => logOwnRecord(intake, event, by);
  const reading: ReadHost = { home, leaseOf, record, reads: new ReadLog(record) };
  const signIns = new SignIns(team);
  const signing: SignInRoutes = {
    signIns,
    terminals: new Terminals(signIns),
    noteNames: (lease, actionIds) =>
      reading.reads.note(lease, { what: "details", via: "watch", sessionIds: [], actionIds }),
  };
  return {
    addReaderRoutes(app) {
      app.register(readRoutes, reading);
      app.register(watchRoutes, reading);
      app.register(fleetRoute, { ...reading, heard: team.presence.heard });
      app.register(approvalRoutes, { ...reading, approvalRecords: team.server.approvalRecords });
      app.register(alertRoutes, reading);
      app.register(signInRoutes, signing);
    },
    addSignInRoutes: (app) => void app.register(listenerSignInRoutes, signing),
  };
}
