import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { createHome, type Home } from "../../infra/home.js";
import { askSocket } from "../../infra/socket.js";
import { readPublished } from "../../ledger/keys/published.js";
import { hasCode, LedgerError } from "../../proto/errors.js";
import { type Answer, cancelled, type Query } from "./query.js";

/** Catching up with a large log takes as long as it takes; the query itself has its own limit. */
const noTimeout = 0;

/** Runs a query that sees every event that had a receipt when it was called, with the services up or down. */
export async function askSql(home: Home, query: Query, cancel?: AbortSignal): Promise<Answer> {
  const minSize = readPublished(home).size;
  const ask = (): Promise<Answer | undefined> =>
    askSocket<Answer>(home.sqlSocket, "/sql", { ...query, minSize }, noTimeout, cancel).catch((error: unknown) => {
      if (cancel?.aborted) throw cancelled();
      if (!hasCode(error, "ledger_unavailable")) throw error;
      return undefined;
    });
  // Another process may hold the tables and be just starting, or just stopping.
  for (let attempt = 0; attempt < 20; attempt += 1) {
    const answer = (await ask()) ?? (await withStandalone(home, ask));
    if (answer) return answer;
    await sleep(100);
  }
  throw new LedgerError("ledger_unavailable", `the projectors keep stopping. See ${home.servicesLog}.`);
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
