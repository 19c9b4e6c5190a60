import { once } from "node:events";
import { createServer } from "node:net";
import { hasCode, LedgerError, messageOf } from "../proto/errors.js";
import type { Ports } from "./config.js";

/** Checks that the named ports are free, and picks one for each 0. A restarted service then keeps its port. */
export async function choosePorts(host: string, wanted: Ports, names: readonly (keyof Ports)[]): Promise<Ports> {
  const chosen = { ...wanted };
  const probes = [];
  try {
    for (const name of names) {
      const probe = createServer();
      probes.push(probe);
      await once(probe.listen(wanted[name], host), "listening").catch((error: unknown) => {
        const cause = hasCode(error, "EADDRINUSE") ? "is in use" : `cannot be opened (${messageOf(error)})`;
        const remedy = `Free it, or choose another with ports.${name} in config.yaml or with --${name}-port`;
        throw new LedgerError("port_busy", `the ${name} port ${wanted[name]} on ${host} ${cause}. ${remedy}.`);
      });
      const address = probe.address();
      if (typeof address === "object" && address) chosen[name] = address.port;
    }
  } finally {
    await Promise.all(probes.map((probe) => new Promise((resolve) => probe.close(resolve))));
  }
  return chosen;
}

/** The URL at which this machine reaches a listener. */
export function urlOf(scheme: string, host: string, port: number): string {
  const reachable = host === "0.0.0.0" || host === "::" ? "127.0.0.1" : host;
  return `${scheme}://${reachable.includes(":") ? `[${reachable}]` : reachable}:${port}`;
}
