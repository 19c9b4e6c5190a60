import type { FastifyPluginAsync } from "fastify";
import { Counter, Gauge, Histogram, Registry } from "prom-client";
import { askSocket } from "../../infra/socket.js";
import type { Edge } from "../../ingest/edge/context.js";
import type { Server } from "../../ingest/server/context.js";
import { readPublished } from "../../ledger/keys/published.js";
import { readWitnessStates } from "../../ledger/witness/state.js";
import type { Progress } from "../../projectors/sql/query.js";
import { isLogged } from "../../proto/receipt.js";

/** `/metrics`, for Prometheus. No label holds anyone's text but a witness's name, so the series are few. */
export const metricsRoute: FastifyPluginAsync<
  Pick<Server, "home" | "intake"> & Pick<Edge, "access" | "drain">
> = async (server, { home, intake, access, drain }) => {
  const registry = new Registry();
  const named = (name: string, help: string, ...labelNames: string[]) => ({
    name: `ledger_${name}`,
    help,
    labelNames,
    registers: [registry],
  });
  const events = new Counter(
    named("events_total", "Events that this node was given, by way in and status.", "channel", "status"),
  );
  const buckets = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5];
  const latency = new Histogram({ ...named("receipt_seconds", "From a checked submission to its receipt."), buckets });
  const unauthenticated = new Counter(named("unauthenticated_requests_total", "Requests with no valid lease."));
  const entries = new Gauge(named("log_entries", "Entries under this home's newest checkpoint."));
  const projectorsUp = new Gauge(named("projectors_up", "Whether this home's projectors answer."));
  const lag = new Gauge(
    named("projector_lag_entries", "Signed entries not yet in the tables, or on their subjects.", "projector"),
  );
  const spooled = new Gauge(named("spool_events", "Events that wait in the home's spool."));
  const witnessAge = new Gauge(
    named("witness_age_seconds", "Since each witness last cosigned; +Inf if it never has.", "witness"),
  );

  intake.onSubmitted = ({ channel }, results, seconds) => {
    const counts = new Map<number, number>();
    for (const { status } of results) counts.set(status, (counts.get(status) ?? 0) + 1);
    for (const [status, count] of counts) events.inc({ channel, status }, count);
    if (results.some(isLogged)) latency.observe(seconds);
  };

  server.get(
    "/metrics",
    { config: { summary: "Rates, latency, lag, spool depth and witness age, for Prometheus." } },
    async (_, reply) => {
      const progress = await askSocket<Progress>(home.sqlSocket, "/progress", undefined, 2000).catch(() => undefined);
      const { size } = readPublished(home);
      for (const sampled of [unauthenticated, lag, witnessAge]) sampled.reset();
      unauthenticated.inc(access.unauthenticated);
      entries.set(size);
      projectorsUp.set(progress ? 1 : 0);
      for (const [projector, done] of Object.entries(progress ?? {})) lag.set({ projector }, Math.max(0, size - done));
      spooled.set(drain.spool.waitingEvents());
      for (const { name, cosignedAt } of readWitnessStates(home)) {
        witnessAge.set(
          { witness: name },
          cosignedAt ? (Date.now() - Date.parse(cosignedAt)) / 1000 : Number.POSITIVE_INFINITY,
        );
      }
      return reply.type(registry.contentType).send(await registry.metrics());
    },
  );
};
