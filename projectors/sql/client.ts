import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { createHome, type Home } from "../../infra/home.js";
import { askSocket, isDown } from "../../infra/socket.js";
import { readPublished } from "../../ledger/keys/published.js";
import { hasCode, LedgerError } from "../../proto/errors.js";
import { type Answer, cancelled, endedItsProcess, type Query, type QueryRequest } from "./query.js";
import { wasRunning } from "./running.js";

/** Catching up with a large log takes as long as it takes; the query itself has its own limit. */
const noTimeout = 0;
/** A query that was only waiting when its process stopped is sent again, but not for ever. */
const maxLostConnections = 4;

/** Runs a query that sees every event that had a receipt when it was called, with the services up or down. */
export async function askSql(home: Home, query: Query, cancel?: AbortSignal): Promise<Answer> {
  const minSize = readPublished(home).size;
  let lostConnections = 0;
  async function ask(): Promise<Answer | undefined> {
    const request: QueryRequest = { ...query, id: randomUUID(), minSize };
    try {
      return await askSocket<Answer>(home.sqlSocket, "/sql", request, noTimeout, cancel);
    } catch (error) {
      if (cancel?.aborted) throw cancelled();
      if (!hasCode(error, "ledger_unavailable")) throw error;
      if (isDown(error)) return undefined;
      if (wasRunning(home, request.id)) throw endedItsProcess();
      if (++lostConnections === maxLostConnections) throw keepStopping(home);
      return undefined;
    }
  }
  // Another process may hold the tables and be just starting, or just stopping.
  for (let attempt = 0; attempt < 20; attempt += 1) {
    const answer = (await ask()) ?? (await withStandalone(home, ask));
    if (answer) return answer;
    await sleep(100);
  }
  throw keepStopping(home);
}

function keepStopping(home: Home): LedgerError {
  return new LedgerError("ledger_unavailable", `the projectors keep stopping. See ${home.servicesLog}.`);
}

async function withStandalone<T>(home: Home, use: () => Promise<T>): Promise<T> {
  createHome(home);
  const child = fork(new URL("standalone.js", import.meta.url), [home.root], {
    stdio: ["ignore", "ignore", "inherit", "ipc"],
    execArgv: [],
  });
  const exited = once(child, "exit");
  try {
    const [message] = await Promise.race([once(child, "message"), exited]);
    if (message?.code) throw LedgerError.from(message.code, message.message);
    return await use();
  } finally {
    if (child.connected) child.disconnect();
    await exited;
  }
}
