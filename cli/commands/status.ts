import { existsSync, writeFileSync } from "node:fs";
import type { Command } from "commander";
import { endOrphanedBroker } from "../../infra/broker/server.js";
import type { Home } from "../../infra/home.js";
import { askSocket } from "../../infra/socket.js";
import { waitFor } from "../../infra/wait.js";
import { Spool } from "../../ingest/edge/delivery/spool.js";
import { readPublished } from "../../ledger/keys/published.js";
import { readWitnessStates } from "../../ledger/witness/state.js";
import { hasCode, LedgerError } from "../../proto/errors.js";
import { handler, type Invocation } from "../invocation.js";
import { aligned } from "../output/rows.js";
import { counted, paint, plain } from "../output/terminal.js";
import { witnessStanding } from "../output/witnesses.js";
import { statusOf } from "../services/control.js";
import type { Status } from "../services/plan.js";

export function register(program: Command): void {
  program.command("down").description("stop the ledger, and keep hooks from starting it again").action(handler(down));
  program
    .command("status")
    .description("say whether the ledger runs, where it listens and how much it holds")
    .action(handler(async (invocation) => printStatus(invocation, await statusOf(invocation.home))));
}

export function printStatus({ home, print }: Invocation<unknown>, status: Status): void {
  const [size, spooled] = [sizeOf(home), new Spool(home.spool).waitingEvents()];
  const state = status.running ? paint("green", status.ready ? "up" : "starting") : paint("yellow", "down");
  const witnesses = readWitnessStates(home);
  print({ ...status, size, spooled, witnesses, home: home.root }, () => [
    existsSync(home.link)
      ? `This linked home's relay is ${state}, with ${counted(spooled, "event")} in its spool.`
      : `The ledger is ${state}, with ${counted(size, "entry", "entries")}${spooled > 0 ? ` and ${spooled} more in the spool` : ""}.`,
    ...aligned([
      ["  home", plain(home.root)],
      ...Object.entries(status.urls).flatMap(([name, url]) => (url ? [[`  ${name}`, url]] : [])),
      ...status.processes.flatMap(({ name, problem }) =>
        problem ? [["  failing", plain(`${name}: ${problem}`)]] : [],
      ),
      ...witnesses.map((witness) => ["  witness", `${plain(witness.name)} ${witnessStanding(witness)}`]),
    ]),
  ]);
}

export async function down({ home, print }: Invocation<unknown>): Promise<void> {
  const { running, pids } = await statusOf(home);
  if (existsSync(home.run)) writeFileSync(home.stoppedMarker, "");
  if (running) await askSocket(home.supervisorSocket, "/stop");
  if (!(await waitFor(async () => !(await statusOf(home)).running, 90_000))) {
    throw new LedgerError("ledger_unavailable", `the ledger is still stopping. See ${home.servicesLog}.`);
  }
  // The supervisor closes its socket a moment before it ends.
  await waitFor(() => !pids.some(isAlive), 300, 10);
  await endOrphanedBroker(home);
  print({ running: false, wasRunning: running }, () => [
    running ? "The ledger is down." : "The ledger was not running.",
  ]);
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}

function sizeOf(home: Home): number {
  try {
    return readPublished(home).size;
  } catch (error) {
    if (hasCode(error, "not_found")) return 0;
    throw error;
  }
}
