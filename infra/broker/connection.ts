import { unescape as percentDecoded } from "node:querystring";
import { connect, type NatsConnection } from "@nats-io/transport-node";
import { LedgerError, messageOf } from "../../proto/errors.js";
import type { Config } from "../config.js";

/** Opens a connection as a user of accounts.ts. */
export type Connect = (user: string) => Promise<NatsConnection>;

/** Up to each address's last "@", so that a password that was not percent-encoded is hidden too. */
const login = /(?<=^|,|:\/\/)(?!\s*\w+:\/\/)([^,]*)@/g;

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
  const shared = loginIn(configured);
  return async (user) => {
    try {
      return await connect({
        servers: url.split(",").map((server) => server.trim()),
        ...(shared ?? { user, pass: passwordOf(user) }),
        tls: url.startsWith("tls:") || Object.values(files).some(Boolean) ? files : undefined,
        maxReconnectAttempts: -1,
        reconnectTimeWait: 100,
        // A partition looks like silence, so only unanswered pings move a connection to another server.
        // The home's own server cannot be partitioned away, and frequent pings would only wake a laptop.
        pingInterval: configured ? 3000 : 600_000,
        maxPingOut: 3,
        noAsyncTraces: true,
      });
    } catch (error) {
      const remedy = 'Check that it runs, and that it has the accounts that "ledger nats accounts" prints';
      throw new LedgerError("start_failed", `cannot connect to NATS at ${url} (${messageOf(error)}). ${remedy}.`);
    }
  };
}

/** Calls `listener` each time that a lost connection is back. Whatever was published meanwhile is gone. */
export function onReconnect(connection: NatsConnection, listener: () => void): void {
  void (async () => {
    for await (const { type } of connection.status()) if (type === "reconnect") listener();
  })();
}

/** A URL's `user:password@` or `token@`. */
export function loginIn(url: string): { user: string; pass: string } | { token: string } | undefined {
  const text = [...url.matchAll(login)][0]?.[1]?.trim();
  if (text === undefined) return undefined;
  const [user = "", ...password] = text.split(":").map((part) => percentDecoded(part));
  return password.length > 0 ? { user, pass: password.join(":") } : { token: user };
}
