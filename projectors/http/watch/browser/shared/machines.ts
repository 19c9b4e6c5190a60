import { createContext } from "preact";
import { useContext } from "preact/hooks";
import type { FleetMachine } from "../../../../../ledger/team/fleet.js";
import { visible } from "./format.js";

/** The team's machines. An exported page knows none, since the log holds only their pseudonyms. */
export const Machines = createContext<readonly FleetMachine[]>([]);

/** Gives a machine's person and name, or its id where those are not known. */
export function useMachineName(): (id: string) => string {
  const machines = useContext(Machines);
  return (id) => {
    const { person, name } = machines.find((machine) => machine.id === id) ?? {};
    return visible(person ? `${person} (${name ?? id})` : id);
  };
}
