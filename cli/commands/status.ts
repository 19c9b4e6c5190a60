import { existsSync } from "node:fs";
import type { Command } from "commander";
import type { Home } from "../../infra/home.js";
import { callSocket } from "../../infra/socket.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { readPublished } from "../../ledger/keys/published.js";
import { readMembership } from "../../ledger/team/membership.js";
import { readWitnessStates } from "../../ledger/witness/state.js";
import { describeDestinations } from "../../projectors/alerts/notify/destinations.js";
import { hasCode, LedgerError, messageOf } from "../../proto/errors.js";
import { handler, type Invocation } from "../invocation.js";
import { aligned } from "../output/rows.js";
import { counted, paint, plain, say } from "../output/terminal.js";
import { witnessStatus } from "../output/witnesses.js";
import { statusOf, stopServices, teamListenerOf } from "../services/control.js";
import type { Status } from "../services/plan.js";

/** A process that has not answered by now is paused or overloaded. */
const answerMillis = 2000;

export function register(program: Command): void {
  program.command("down").description("stop the ledger").action(handler(down));
  program.command("status").description("say whether the ledger is running, and where").action(handler(status));
}

async function status(invocation: Invocation<unknown>): Promise<void> {
  const { home } = invocation;
  const isSilent = (error: unknown): boolean => error instanceof LedgerError && messageOf(error.cause) === "timed out";
  const sockets = {
    up: home.supervisorSocket,
    ingest: home.ingestSocket,
    ledger: home.ledgerSocket,
    projectors: home.sqlSocket,
  };
  const probes = Object.entries(sockets).map(async ([name, socket]) =>
    (await callSocket(socket, "/alive", { timeoutMillis: answerMillis }).then(() => false, isSilent)) ? [name] : [],
  );
  const unknown = {
    running: true,
    ready: false,
    urls: { bridge: null, gateway: null, nats: null },
    pids: [],
    processes: [],
  };
  const asked = statusOf(home, answerMillis).catch((error: unknown) =>
    isSilent(error) ? unknown : Promise.reject(error),
  );
  const [found, ...silent] = await Promise.all([asked, ...probes]);
  const unresponsive = silent.flat();
  const drift = existsSync(`${home.root}/policy.yaml`)
    ? await (await import("./policy-drift.js")).policyDrift(home).catch(() => undefined)
    : undefined;
  const team = unresponsive.length === 0 ? await teamListenerOf(home) : undefined;
  const more = { unresponsive, policyFile: drift && { code: drift.code, message: drift.message }, team };
  printStatus(invocation, { ...found, ready: found.ready && unresponsive.length === 0 }, more);
}

interface More {
  readonly unresponsive?: readonly string[];
  readonly policyFile?: { code: string; message: string } | undefined;
  readonly team?: Awaited<ReturnType<typeof teamListenerOf>>;
}

export function printStatus({ home, print }: Invocation<unknown>, status: Status, more: More = {}): void {
  const { unresponsive = [], policyFile, team } = more;
  const [size, spooled] = [sizeOf(home), new Spool(home.spool).waitingEvents()];
  const running =
    unresponsive.length > 0
      ? paint("red", "running but not answering")
      : paint("green", status.ready ? "up" : "starting");
  const state = status.running ? running : paint("yellow", "down");
  const witnesses = readWitnessStates(home);
  const notifications = describeDestinations(home);
  const membership = readMembership(home);
  const machine = membership?.version === 2 ? membership.machine : undefined;
  const server = membership && { url: membership.url, machine, connected: false, ...status.server };
  const contact = server?.connected
    ? "connected"
    : server?.problem
      ? `${server.problem.code}: ${server.problem.message}`
      : "not connected";
  print({ ...status, server, size, spooled, witnesses, notifications, home: home.root, ...more }, () => [
    server
      ? `The edge on this ${machine ? "machine" : "linked home"} is ${state}, with ${counted(spooled, "unsent event")}.`
      : `The ledger is ${state}, with ${counted(size, "entry", "entries")}${spooled > 0 ? ` and ${spooled} more waiting to be logged` : ""}.`,
    ...aligned(
      [
        ["home", home.root],
        ...(server ? [["server", `${server.url}, ${contact}`]] : []),
        ...(machine ? [["machine", machine]] : []),
        ...(server?.confirmedAt ? [["policy", `last confirmed by the server at ${server.confirmedAt}`]] : []),
        ...Object.entries(status.urls).flatMap(([name, url]) => (url ? [[name, url]] : [])),
        ...(team ? [["team", team.problem ? `${team.url} is closed: ${team.problem}` : team.url]] : []),
        ...status.processes.flatMap(({ name, problem }) => (problem ? [["failing", `${name}: ${problem}`]] : [])),
        ...notifications.flatMap(({ id, problem }) =>
          problem ? [["failing", `notifications to ${id}: ${problem}. They wait, and are sent again.`]] : [],
        ),
        ...(unresponsive.length > 0
          ? [
              [
                "no answer",
                `${unresponsive.join(", ")}: paused or overloaded. Resume a paused process with "kill -CONT"; "ps" shows it in the state T.`,
              ],
            ]
          : []),
        ...(policyFile ? [["policy", `the sealed one is in force, and the file differs: ${policyFile.message}`]] : []),
      ]
        .map(([name, value = ""]) => [`  ${name}`, plain(value)])
        .concat(witnesses.map((witness) => ["  witness", `${plain(witness.name)} ${witnessStatus(witness)}`])),
    ),
  ]);
}

export async function down({ home, print }: Invocation<unknown>): Promise<void> {
  const wasRunning = await stopServices(home);
  const unsent = new Spool(home.spool).waitingEvents();
  if (unsent > 0)
    say(
      `Warning: ${counted(unsent, "event is", "events are")} unsent. They stay in ${home.spool} until "ledger up" or "ledger flush".`,
    );
  print({ running: false, wasRunning, unsent }, () => [
    wasRunning ? "The ledger is down." : "The ledger was not running.",
  ]);
}

function sizeOf(home: Home): number {
  try {
    return readPublished(home).size;
  } catch (error) {
    if (hasCode(error, "not_found")) return 0;
    throw error;
  }
}
