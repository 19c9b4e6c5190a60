import type { FastifyPluginAsync } from "fastify";
import type { Heard } from "../../ledger/team/fleet.js";
import { readFleet } from "../../ledger/team/read-fleet.js";
import type { ReadHost } from "./host.js";

export const fleetRoute: FastifyPluginAsync<ReadHost & { heard: ReadonlyMap<string, Heard> }> = async (
  bridge,
  host,
) => {
  const summary = "The joined machines, as `ledger fleet --json` gives them. Their names need details:read.";
  bridge.get("/api/v1/fleet", { config: { summary } }, async (request) => {
    const lease = host.leaseOf(request);
    const { machines } = await readFleet(host.home, { heard: host.heard });
    if (!lease.scopes.includes("details:read"))
      return {
        machines: machines.map((machine) => ({ ...machine, person: null, name: null, ci: null })),
        withheld: true,
      };
    // A name is stored under its person's id, as content is under its action's.
    const actionIds = machines.map(({ personId }) => personId);
    await host.reads.note(lease, { what: "details", via: "watch", sessionIds: [], actionIds });
    return { machines, withheld: false };
  });
};
