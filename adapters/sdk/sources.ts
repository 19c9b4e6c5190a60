// The three places that a subscriber can read entries from. Each gives them in log order, and never ends.
import { setTimeout as sleep } from "node:timers/promises";
import type { Home } from "../../infra/home.js";
import { type Bridge, callBridge } from "../../ingest/edge/delivery/http.js";
import type { NatsCredentials } from "../../ingest/edge/delivery/nats.js";
import { damagedTile, decodeBundle, tilePath, tileWidth } from "../../ledger/log/layout.js";
import { peekCheckpoint } from "../../ledger/proofs/checkpoint.js";
import { hasCode, LedgerError } from "../../proto/errors.js";
import { subjects } from "../../proto/subjects.js";

/** With no `from`, it starts after the newest entry. */
export type Source = (from: number | undefined, signal: AbortSignal) => AsyncIterable<readonly [number, Uint8Array]>;

const pollMillis = 100;

export function homeSource(home: Home): Source {
  return async function* (from, signal) {
    const { openLog } = await import("../../ledger/log/open.js");
    const follow = oneLog();
    for (let next = from; !signal.aborted; await pause(signal)) {
      const { log, checkpoint } = openLog(home);
      follow(checkpoint.origin);
      for (next ??= checkpoint.size; next < checkpoint.size; next += 1) yield [next, log.leaf(next)];
    }
  };
}

export function bridgeSource(bridge: Bridge): Source {
  return async function* (from, signal) {
    const follow = oneLog();
    for (let next = from, reached = false; !signal.aborted; await pause(signal)) {
      try {
        const { origin, size } = peekCheckpoint((await callBridge(bridge, "/log/checkpoint")).toString());
        follow(origin);
        reached = true;
        for (next ??= size; next < size; ) {
          const tile = Math.floor(next / tileWidth);
          const width = Math.min(tileWidth, size - tile * tileWidth);
          const path = tilePath("entries", tile, width);
          const entries = decodeBundle(await callBridge(bridge, `/log/${path}`));
          if (entries?.length !== width) throw damagedTile(path, "does not hold its entries");
          for (const bytes of entries.slice(next % tileWidth)) yield [next++, bytes];
        }
      } catch (error) {
        // A restart, or a partial tile that has just grown, is waited out. A wrong address is not.
        if (!reached || !hasCode(error, "ledger_unavailable", "rate_limited")) throw error;
      }
    }
  };
}

export function natsSource({ url, user, password }: NatsCredentials): Source {
  return async function* (from, signal) {
    const [{ connect }, { jetstream }] = await Promise.all([
      import("@nats-io/transport-node"),
      import("@nats-io/jetstream"),
    ]);
    const connection = await connect({ servers: url.split(","), user, pass: password, maxReconnectAttempts: -1 });
    try {
      const stream = await jetstream(connection).streams.get(subjects.stream);
      // Entry n is the stream's message n + 1.
      let next = from ?? (await stream.info(true)).state.last_seq;
      const messages = await (await stream.getConsumer({ opt_start_seq: next + 1 })).consume();
      signal.addEventListener("abort", () => messages.stop());
      if (signal.aborted) return;
      for await (const { seq, data } of messages) {
        if (seq - 1 < next) continue;
        if (seq - 1 > next)
          throw new LedgerError("not_found", `the stream no longer holds entry ${next}. Subscribe through the bridge.`);
        yield [next++, data];
      }
    } finally {
      await connection.close();
    }
  };
}

/** A new log counts from 0 again, so reading on at the old index would skip its first entries. */
function oneLog(): (origin: string) => void {
  let first: string | undefined;
  return (origin) => {
    first ??= origin;
    if (origin !== first)
      throw new LedgerError("rollback", `the log ${first} has been replaced by ${origin}. Subscribe again from 0.`);
  };
}

function pause(signal: AbortSignal): Promise<void> {
  return sleep(pollMillis, undefined, { signal }).catch(() => {});
}
