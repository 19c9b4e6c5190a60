import type { NatsConnection } from "@nats-io/transport-node";
import type { Connect } from "../infra/broker/connection.js";
import type { Config } from "../infra/config.js";
import type { Home } from "../infra/home.js";
import { tryLock } from "../infra/lock.js";
import { warnOnce } from "../infra/report.js";
import { repeat, waitFor } from "../infra/wait.js";
import { LedgerError } from "../proto/errors.js";
import { Fanout } from "./fanout.js";
import { Feed } from "./feed.js";
import { serveTables } from "./tables-service.js";

/** Another reader of the growing log. It returns the function that stops it. */
export type Follower = (
  feed: Feed,
  connections: { inward: NatsConnection; outward: NatsConnection },
) => () => Promise<void>;

/** Keeps the tables and the event subjects up with the log, until the result is called. */
export async function startProjectors(
  home: Home,
  config: Config,
  connect: Connect,
  follower?: Follower,
): Promise<() => Promise<void>> {
  // A command that ran while the services were down may still hold the file.
  const lock = await waitFor(() => tryLock(home.run, "tables"), 120_000, 100);
  if (!lock) throw new LedgerError("start_failed", "another process holds evidence.duckdb. Let its query finish.");
  const feed = new Feed(home);
  // The fan-out has a connection of its own, so its bursts never hold up the feed.
  const [inward, outward] = await Promise.all([connect("core"), connect("out")]);
  const fanout = new Fanout(outward, feed, config.subjects);
  const tables = await serveTables(home, config, feed, { subjectsSize: () => fanout.size });
  const stopping = new AbortController();
  const stops = [
    await feed.listen(inward),
    ...(follower ? [follower(feed, { inward, outward })] : []),
    // A query catches up for itself, so this only needs to keep the backlog short.
    repeat(250, () => tables.catchUp(), warnOnce("the tables are behind")),
    repeat(5000, () => tables.preloadDetails(), warnOnce("the tables of details are behind")),
    repeat(20, () => fanout.catchUp(stopping.signal), warnOnce("the event subjects are behind")),
    repeat(1000, () => feed.forgetStored(Math.min(tables.size(), fanout.size)), warnOnce("cannot read log/checkpoint")),
  ];
  return async () => {
    setTimeout(() => stopping.abort(), 2000);
    await Promise.all([tables.close(), ...stops.map((stop) => stop())]);
    // What was signed just before the stop should reach its subject too.
    await fanout.catchUp(stopping.signal).catch(() => {});
    lock.release();
  };
}
