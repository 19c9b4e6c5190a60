// What the log says of a sandboxed run. It is pure, so a bundle's reader gives the same answer.
import type { Entry } from "../../proto/entry.js";

/**
 * The cause of a note on a run's process action, logged once its sandbox has started. Its name is the profile's digest.
 */
export const sandboxedCause = "sandboxed";

/** The adapter of each connection that a sandbox's proxy records, and of the security notes on them. */
export const proxyAdapter = "sandbox-proxy";

/** The causes of a security note on a connection that nothing explains. */
export type Unexplained = "connection_blocked" | "host_unnamed" | "traffic_while_idle";

/** The digest of the profile that a run was confined by, from the entries of the run's session. */
export function sandboxProfileIn(entries: readonly Entry[]): string | undefined {
  return entries.find(({ channel, event }) => channel === "wrapper" && event.cause === sandboxedCause)?.event.name;
}

export function isConnection({ channel, event }: Entry): boolean {
  return channel === "wrapper" && event.kind === "network" && event.adapter === proxyAdapter;
}
