import type { Home } from "../../infra/home.js";
import { askSocket } from "../../infra/socket.js";
import { openEvidence } from "../evidence.js";
import { openVaultReader } from "../vault/reader.js";
import { type FleetMachine, fleetOf, fleetTypes, type Heard } from "./fleet.js";

export interface FleetOptions {
  readonly heard?: ReadonlyMap<string, Heard> | undefined;
  readonly passphrase?: string | undefined;
  /** CI jobs that have ended are left out without this, since there can be thousands. */
  readonly all?: boolean | undefined;
}

/** What the running server has heard from each machine. Nothing if it is not running. */
export function askHeard(home: Home): Promise<Map<string, Heard> | undefined> {
  return askSocket<[string, Heard][]>(home.ingestSocket, "/team/heard", undefined, 3000).then(
    (heard) => new Map(heard),
    () => undefined,
  );
}

export async function readFleet(
  home: Home,
  { heard, passphrase, all }: FleetOptions,
): Promise<{ machines: FleetMachine[] }> {
  const evidence = openEvidence(home);
  const vault = await openVaultReader(home, evidence, passphrase);
  const machines = fleetOf({ records: evidence.find.records(fleetTypes), vault, heard, now: Date.now() });
  return { machines: machines.filter(({ reasons }) => all || !reasons.includes("job_ended")) };
}
