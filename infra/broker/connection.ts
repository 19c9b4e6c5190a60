import { connect, type NatsConnection } from "@nats-io/transport-node";
import { LedgerError, messageOf } from "../../proto/errors.js";
import type { Config } from "../config.js";

/** Opens a connection as a user of accounts.ts. */
export type Connect = (user: string) => Promise<NatsConnection>;

const login = /(?<=^|,|\/\/)([^:@/,]+):([^@/,]*)@/g;

/** An address that is fit to show and to log. */
export function withoutLogin(url: string): string {
  return url.replace(login, "");
}

/**
 * Connections to the broker at `url`, which reconnect for as long as the process lives. A login in the
 * configured URL stands for every user, for a server that has one account for the ledger.
 */
export function brokerAt(url: string, passwordOf: (user: string) => string, settings: Config["nats"]): Connect {
  const { url: configured = "", ...files } = settings;
  const [sharedUser, sharedPassword] = [...configured.matchAll(login)][0]?.slice(1).map(decodeURIComponent) ?? [];
  return async (user) => {
    try {
      return await connect({
        servers: url.split(",").map((server) => server.trim()),
        user: sharedUser ?? user,
        pass: sharedPassword ?? passwordOf(user),
        tls: url.startsWith("tls:") || Object.values(files).some(Boolean) ? files : undefined,
        maxReconnectAttempts: -1,
        reconnectTimeWait: 100,
        // A partition looks like silence, so only unanswered pings move a connection to another server.
        pingInterval: 3000,
        maxPingOut: 3,
        noAsyncTraces: true,
      });
    } catch (error) {
      const remedy = 'Check that it runs, and that it has the accounts that "ledger nats accounts" prints';
      throw new LedgerError("start_failed", `cannot connect to NATS at ${url} (${messageOf(error)}). ${remedy}.`);
    }
  };
}
