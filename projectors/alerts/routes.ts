import type { FastifyPluginAsync } from "fastify";
import { acknowledgementEvent, requireAlert } from "../../ledger/alerts/alert.js";
import { openEvidence } from "../../ledger/evidence.js";
import type { ReadHost } from "../http/host.js";
import { describeDestinations } from "./notify/destinations.js";

export const alertRoutes: FastifyPluginAsync<ReadHost> = async (app, host) => {
  app.get("/watch/destinations", () => ({ destinations: describeDestinations(host.home) }));

  const config = { scope: "alerts:ack", summary: "Acknowledges an alert, as the person who signed in." } as const;
  app.post<{ Params: { id: string } }>("/api/v1/alerts/:id/ack", { config, bodyLimit: 1024 }, async (request) => {
    const lease = host.leaseOf(request);
    const { id, state } = requireAlert(openEvidence(host.home).find.action(request.params.id), request.params.id);
    const person = lease.signIn?.person;
    if (state === "open") await host.record(acknowledgementEvent(id, person ?? lease.id), { person });
    return { id, state: "acknowledged", changed: state === "open" };
  });
};
