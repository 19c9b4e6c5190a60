// Finding a long session's entries can take a second, and the thread that serves Watch also answers hooks.
import { once } from "node:events";
import { MessageChannel, Worker } from "node:worker_threads";
import type { Home } from "../../../infra/home.js";
import { LedgerError } from "../../../proto/errors.js";
import type { SessionIndexes } from "./replies.js";

export type Selected = SessionIndexes | { readonly code: string; readonly message: string };

const idleMillis = 60_000;

/** Finds sessions' entries in a thread of its own, which lasts for as long as pages keep asking. */
export function sessionSelector(home: Home): (id: string) => Promise<SessionIndexes> {
  let worker: Worker | undefined;
  let idle: NodeJS.Timeout | undefined;
  const stop = (): void => {
    void worker?.terminate();
    worker = undefined;
  };
  return async (id) => {
    worker ??= new Worker(new URL("selector-worker.js", import.meta.url), { workerData: home.root }).on("error", stop);
    worker.unref();
    clearTimeout(idle);
    idle = setTimeout(stop, idleMillis).unref();
    const { port1, port2 } = new MessageChannel();
    worker.postMessage({ id, port: port2 }, [port2]);
    const [reply]: (Selected | undefined)[] = await Promise.race([
      once(port1, "message"),
      once(port1, "close").then(() => []),
    ]);
    port1.close();
    if (!reply) throw new LedgerError("overloaded", 'this session could not be read in time. Try "ledger show".');
    if ("code" in reply) throw LedgerError.from(reply.code, reply.message);
    return reply;
  };
}
