import { jetstreamManager } from "@nats-io/jetstream";
import { expect, onTestFinished, test } from "vitest";
import { brokerAt } from "../infra/broker/connection.js";
import { loadConfig } from "../infra/config.js";
import { locateHome } from "../infra/home.js";
import { loadKeyring } from "../ledger/keys/keyring.js";
import { TestLedger } from "../test/support/ledger.js";
import { Fanout } from "./fanout.js";
import { Feed } from "./feed.js";

test("a node that finds another publishing gives way without complaint, and takes over when it stops", async () => {
  const ledger = await TestLedger.forTest().up("--only", "ingest,ledger");
  const home = locateHome(ledger.home);
  const connection = await brokerAt(ledger.urls.nats, loadKeyring(home).brokerPassword, {})("out");
  onTestFinished(() => connection.close());
  const { streams } = await jetstreamManager(connection);
  const feed = new Feed(home);
  const [ours, theirs] = [0, 1].map(() => new Fanout(connection, feed, loadConfig(home).subjects));
  const { signal } = new AbortController();
  const grow = async () => {
    await ledger.lease("a", "events:write");
    return feed.current(Number.POSITIVE_INFINITY).checkpoint.size;
  };

  await ours!.catchUp(signal);
  await grow();
  await theirs!.catchUp(signal);
  await ours!.catchUp(signal);

  const size = await grow();
  const published = () => ours!.catchUp(signal).then(async () => (await streams.info("EVIDENCE")).state.messages);
  await expect.poll(published, { timeout: 20_000 }).toBe(size);
});
