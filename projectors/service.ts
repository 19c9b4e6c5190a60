import type { NatsConnection } from "@nats-io/transport-node";
import { BackgroundJob, type JobOptions } from "../infra/background-job.js";
import type { Connect } from "../infra/broker/connection.js";
import type { Config } from "../infra/config.js";
import type { Home } from "../infra/home.js";
import { tryLock } from "../infra/lock.js";
import { warnOnce } from "../infra/report.js";
import { waitFor } from "../infra/wait.js";
import { readPublished } from "../ledger/keys/published.js";
import { LedgerError } from "../proto/errors.js";
import { Fanout } from "./fanout.js";
import { Feed } from "./feed.js";
import { serveTables } from "./tables-service.js";

/** Another reader of the growing log. */
export interface Follower {
  onLogGrown(): void;
  /** More entries are on their subjects, or the stream has been checked after a fault. */
  onPublished(): void;
  stop(): Promise<void>;
}

export type StartFollower = (
  feed: Feed,
  connections: { inward: NatsConnection; outward: NatsConnection },
) => Promise<Follower>;

/**
 * A query first projects whatever it must see. Between queries, entries wait until there are this many or for this long,
 * because a transaction costs as much as a thousand entries.
 */
const backlogEntries = 16_384;
const backlogMillis = 2000;
/** Each new checkpoint costs a signature check and a round trip to the broker, so a stream of single events shares them. */
const advanceRestMillis = 80;
/** What can wait leaves the cores to the other services while they start. */
const startMillis = 2000;

/** Keeps the tables and the event subjects up with the log, until the result is called. Each job sleeps until it is woken. */
export async function startProjectors(
  home: Home,
  config: Config,
  connect: Connect,
  startFollower: StartFollower,
): Promise<() => Promise<void>> {
  // A command that ran while the services were down may still hold the file.
  const lock = await waitFor(() => tryLock(home.run, "tables"), 120_000, 100);
  if (!lock) throw new LedgerError("start_failed", "another process holds evidence.duckdb. Let its query finish.");
  const feed = new Feed(home);
  // The fan-out has a connection of its own, so its bursts never hold up the feed.
  const [inward, outward] = await Promise.all([connect("core"), connect("out")]);
  const fanout = new Fanout(outward, feed, config.subjects);
  const tables = await serveTables({ home, config, feed }, () => fanout.size);
  const stopping = new AbortController();
  let follower: Follower | undefined;
  let knownSize = readPublished(home).size;
  let projectedSize = knownSize;

  const job = (
    problem: string,
    run: () => Promise<void> | void,
    pace: Omit<JobOptions, "onError"> = {},
  ): BackgroundJob => new BackgroundJob(run, { ...pace, onError: warnOnce(problem) });
  const advancing = job(
    "cannot follow the log",
    () => {
      const { size } = feed.current().checkpoint;
      if (size === knownSize) return;
      knownSize = size;
      publishing.wake();
      projecting.wake(size - projectedSize < backlogEntries ? backlogMillis : 0);
      following.wake();
    },
    { restMillis: advanceRestMillis },
  );
  const projecting = job("the tables are behind", async () => {
    const open = await tables.open();
    projectedSize = knownSize;
    await open.catchUp();
    open.preloadDetails();
    forgetting.wake(1000);
  });
  const publishing = job(
    "the event subjects are behind",
    async () => {
      const { isNew, dueMillis } = await fanout.catchUp(stopping.signal);
      publishing.wake(dueMillis);
      if (!isNew) return;
      follower?.onPublished();
      forgetting.wake(1000);
    },
    { retryMillis: 100 },
  );
  const following = job("the server's alerts are behind", async () => {
    follower ??= await startFollower(feed, { inward, outward });
    follower.onLogGrown();
  });
  const forgetting = job("cannot read log/checkpoint", () => feed.forgetStored(Math.min(tables.size(), fanout.size)));

  const stopListening = feed.listen(inward, () => advancing.wake());
  fanout.watchStream(() => publishing.wake());
  publishing.wake();
  projecting.wake(startMillis);
  following.wake(startMillis);

  return async () => {
    setTimeout(() => stopping.abort(), 2000);
    await Promise.all([
      ...[advancing, projecting, publishing, forgetting].map((one) => one.stop()),
      following.stop().then(() => follower?.stop()),
      tables.close(),
      stopListening(),
    ]);
    // What was signed just before the stop should reach its subject too.
    await Promise.resolve()
      .then(() => feed.current(readPublished(home).size))
      .then(() => fanout.catchUp(stopping.signal))
      .catch(() => {});
    lock.release();
  };
}
