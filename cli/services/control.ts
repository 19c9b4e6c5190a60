// How commands find, start and speak to a home's services.

import { fork } from "node:child_process";
import { closeSync, existsSync, openSync, renameSync, statSync, writeFileSync } from "node:fs";
import { endOrphanedBroker } from "../../infra/broker/server.js";
import { createHome, type Home } from "../../infra/home.js";
import { askSocket, callSocket } from "../../infra/socket.js";
import { waitFor } from "../../infra/wait.js";
import { Publisher } from "../../ingest/edge/delivery/publisher.js";
import { localTransport } from "../../ingest/edge/delivery/socket.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { refuseLinked } from "../../ledger/keys/public-keys.js";
import { ledgerAttestation } from "../../ledger/state/record.js";
import { hasCode, LedgerError } from "../../proto/errors.js";
import { type Event, encodeEvent } from "../../proto/event.js";
import { say } from "../output/terminal.js";
import type { Status } from "./plan.js";

/** What a detached `up` tells the command that started it. */
export type UpMessage = { say: string } | { ready: Status } | { code: string; message: string };

const stopped: Status = {
  running: false,
  ready: false,
  urls: { bridge: null, gateway: null, nats: null },
  pids: [],
  processes: [],
};

/** The URLs come over the home's socket, so they cannot be those of someone else who took the ports. */
export async function statusOf(home: Home, timeoutMillis?: number): Promise<Status> {
  try {
    return await askSocket<Status>(home.supervisorSocket, "/status", undefined, timeoutMillis);
  } catch (error) {
    if (error instanceof LedgerError && hasCode(error.cause, "ENOENT", "ECONNREFUSED", "ECONNRESET", "EPIPE"))
      return stopped;
    throw error;
  }
}

/** Starts `ledger up` in the background, with these arguments, and resolves once it is ready. */
export function startDetached(home: Home, args: readonly string[] = []): Promise<Status> {
  createHome(home);
  const log = openServicesLog(home);
  const child = fork(new URL("../main.js", import.meta.url), ["up", "--home", home.root, ...args], {
    detached: true,
    execArgv: [],
    env: { ...process.env, LEDGER_DETACHED: "1" },
    stdio: ["ignore", "ignore", log, "ipc"],
  });
  closeSync(log);
  return new Promise((resolve, reject) => {
    let failure = new LedgerError("start_failed", `the ledger stopped as it started. See ${home.servicesLog}.`);
    // Once it is disconnected by this end, a child emits no "close".
    for (const ended of ["close", "exit"]) child.on(ended, () => setTimeout(() => reject(failure), 50));
    child.on("message", (message: UpMessage) => {
      if ("say" in message) return say(message.say);
      child.disconnect();
      if ("ready" in message) {
        child.unref();
        return resolve(message.ready);
      }
      failure = LedgerError.from(message.code, message.message);
    });
  });
}

/** Starts the services if they are down, and says so. */
export async function ensureUp(home: Home): Promise<Status> {
  const ready = await waitFor(
    async () => {
      const status = await statusOf(home);
      if (status.running) return status.ready && status;
      say('The ledger is not running. Starting it; "ledger down" stops it.');
      return startDetached(home).catch((error: unknown) =>
        hasCode(error, "already_running") ? undefined : Promise.reject(error),
      );
    },
    120_000,
    100,
  );
  if (ready) return ready;
  throw new LedgerError("start_failed", `the ledger did not become ready. See ${home.servicesLog}.`);
}

/** Stops the services, and says whether they were running. Hooks do not start them again until the next `up`. */
export async function stopServices(home: Home): Promise<boolean> {
  const { running, pids } = await statusOf(home);
  if (existsSync(home.run)) writeFileSync(home.stoppedMarker, "");
  if (running) await askSocket(home.supervisorSocket, "/stop");
  if (!(await waitFor(async () => !(await statusOf(home)).running, 90_000)))
    throw new LedgerError("ledger_unavailable", `the ledger is still stopping. See ${home.servicesLog}.`);
  // The supervisor closes its socket a moment before it ends.
  await waitFor(() => !pids.some(isAlive), 300, 10);
  await endOrphanedBroker(home);
  return running;
}

/** On a team's server, its address, and why the listener is closed if it is. */
export async function teamListenerOf(home: Home): Promise<{ url: string; problem?: string | undefined } | undefined> {
  if (!existsSync(home.team)) return undefined;
  const settings = (await import("../../ledger/team/server-files.js")).readTeamSettings(home);
  const answer = await askSocket<{ problem?: string }>(home.ingestSocket, "/team/problem", undefined, 2000).catch(
    () => ({}),
  );
  return settings && { url: settings.url, ...answer };
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

/** Waits until every event of the home has its receipt. Gives how many have none, and why. */
export async function flushEdge(
  home: Home,
  millis: number,
): Promise<{ unsent: number; problem?: LedgerError | undefined }> {
  const deadline = Date.now() + millis;
  const spool = new Spool(home.spool);
  let problem: LedgerError | undefined;
  const isOver = async (): Promise<boolean> => {
    const asked = askSocket(
      home.ingestSocket,
      existsSync(home.link) ? "/flush" : "/drain",
      {},
      Math.max(1000, deadline - Date.now()),
    );
    problem = await asked.then(() => undefined, LedgerError.of);
    // Waiting cannot mend these.
    return problem
      ? hasCode(problem, "machine_revoked", "machine_unknown", "history_conflict")
      : spool.waitingEvents() === 0;
  };
  await waitFor(isOver, millis, 200);
  return { unsent: spool.waitingEvents(), problem };
}

/** Logs one of the ledger's own records, and returns its index once it has a receipt. */
export async function logRecord(home: Home, event: Event, about: { person?: string } = {}): Promise<number> {
  refuseLinked(home);
  await ensureUp(home);
  const delivery = await new Publisher({
    from: { ...ledgerAttestation, ...about },
    transport: localTransport(home),
    patienceMillis: 8000,
  }).publish(event);
  if (delivery.state === "logged") return delivery.index;
  throw delivery.state === "refused"
    ? LedgerError.from(delivery.code, delivery.message)
    : LedgerError.of(delivery.state);
}

/** Puts one of an edge's own records in force: a lease, an install. A joined machine does so even while offline. */
export async function keepRecord(home: Home, event: Event): Promise<void> {
  if (!existsSync(home.link)) return void (await logRecord(home, event));
  await ensureUp(home);
  await callSocket(home.ingestSocket, "/records", {
    body: encodeEvent(event),
    headers: { "content-type": "application/x-protobuf" },
  });
}

/** Logs a record without starting the services: if they are down, it waits in the spool. */
export async function logOrSpool(home: Home, event: Event): Promise<void> {
  const publisher = new Publisher({
    from: ledgerAttestation,
    transport: localTransport(home),
    spool: new Spool(home.spool),
  });
  const delivery = await publisher.publish(event);
  if (delivery.state === "refused") throw LedgerError.from(delivery.code, delivery.message);
}

/** The log is set aside at 8 MiB, so that it cannot grow without bound over restarts. */
function openServicesLog(home: Home): number {
  if ((statSync(home.servicesLog, { throwIfNoEntry: false })?.size ?? 0) > 8 * 1024 * 1024)
    renameSync(home.servicesLog, `${home.servicesLog}.old`);
  return openSync(home.servicesLog, "a", 0o600);
}
