import { connect, type NatsConnection } from "@nats-io/transport-node";
import { LedgerError, messageOf } from "../../proto/errors.js";

/** Opens a connection as a user of accounts.ts. */
export type Connect = (user: string) => Promise<NatsConnection>;

/** Connections to the broker at `url`, which reconnect for as long as the process lives. */
export function brokerAt(url: string, passwordOf: (user: string) => string): Connect {
  return async (user) => {
    try {
      return await connect({
        servers: url.split(","),
        user,
        pass: passwordOf(user),
        maxReconnectAttempts: -1,
        reconnectTimeWait: 100,
        noAsyncTraces: true,
      });
    } catch (error) {
      const remedy = 'Check that it runs, and that it has the accounts that "ledger nats accounts" prints';
      throw new LedgerError("start_failed", `cannot connect to NATS at ${url} (${messageOf(error)}). ${remedy}.`);
    }
  };
}
