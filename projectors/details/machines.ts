import type { DuckDBConnection } from "@duckdb/node-api";
import type { Home } from "../../infra/home.js";
import { askHeard, readFleet } from "../../ledger/team/read-fleet.js";
import { Appending } from "../appending.js";
import { machinesTable, openedMachines } from "./schema.js";

/** Replaces the rows of `machines`. A machine's state depends on the time, so no log entry can keep them current. */
export async function fillMachines(connection: DuckDBConnection, home: Home, passphrase?: string): Promise<void> {
  const { machines } = await readFleet(home, { heard: await askHeard(home), passphrase, all: true });
  const rows = machines.map(({ id, person, name, state, reasons, version, unsent, ci, ...machine }) => ({
    machine_id: id,
    person: person ?? undefined,
    name: name ?? undefined,
    state,
    last_seen_at: Date.parse(machine.lastSeenAt) * 1000,
    person_id: machine.personId,
    reasons,
    version: version ?? undefined,
    policy_digest: machine.policyDigest ?? undefined,
    policy_current: machine.policyCurrent,
    unsent,
    hooks: JSON.stringify(machine.hooks),
    ci_repository: ci?.repository,
    ci_run: ci?.run,
  }));
  await connection.run(`BEGIN; DELETE FROM ${machinesTable}`);
  const appending = new Appending(connection);
  try {
    await appending.add(openedMachines, rows);
  } finally {
    appending.flush();
    await connection.run("COMMIT");
  }
}
