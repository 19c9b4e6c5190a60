import { existsSync } from "node:fs";
import type { Home } from "../infra/home.js";

/** Gives a person's email or a machine's name for an id. Where the name cannot be had, the id stands. */
export type NameOf = (id: string) => string;

export const unnamed: NameOf = (id) => id;

/** A home with no team loads nothing. A joined machine has names only once its person has signed in. */
export async function namesIn(home: Home): Promise<NameOf> {
  try {
    if (existsSync(home.link)) {
      const { server } = (await import("./signed-in.js")).readingServer(home);
      const machines = await (await import("./joined/fleet.js")).serversFleet(server, false);
      return (id) =>
        machines.find((one) => one.id === id)?.name ?? machines.find((one) => one.personId === id)?.person ?? id;
    }
    if (!existsSync(home.team)) return unnamed;
    const people = await (await import("./people.js")).People.of(home);
    return (id) => people.emailOf(id) ?? people.machineName(id) ?? id;
  } catch {
    // The answer does not depend on names, and any fault of the log's is in the answer.
    return unnamed;
  }
}

/** For a list's column, such as "dev@example.com (claude-code)". */
export function whoIn({ agent, personId }: Readonly<Record<string, unknown>>, nameOf: NameOf): string {
  return personId ? `${nameOf(String(personId))} (${agent})` : String(agent ?? "");
}
