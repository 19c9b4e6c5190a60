import type { NatsConnection } from "@nats-io/transport-node";
import { LedgerError, messageOf } from "../../../proto/errors.js";
import { encodeFrame } from "../../../proto/frame.js";
import { decodeReceipt } from "../../../proto/receipt.js";
import { subjects } from "../../../proto/subjects.js";
import type { SendFrame } from "./socket.js";

/** What `ledger nats credentials` prints. */
export interface NatsCredentials {
  readonly url: string;
  readonly user: string;
  readonly password: string;
  readonly inboxPrefix: string;
  readonly origin?: string | undefined;
  /** The log's verifier key. */
  readonly key?: string | undefined;
  readonly digestKey?: string | undefined;
}

const idleMillis = 250;

/** Publishes as the credential's agent. An open connection would keep the process alive, so an idle one is closed. */
export function natsTransport(credentials: NatsCredentials, timeout = 30_000): SendFrame {
  const { url, user, password, inboxPrefix } = credentials;
  let connection: Promise<NatsConnection> | undefined;
  let idle: NodeJS.Timeout | undefined;
  let inFlight = 0;

  function close(): void {
    connection?.then((open) => open.close()).catch(() => {});
    connection = undefined;
  }

  return async ({ events }) => {
    clearTimeout(idle);
    inFlight += 1;
    connection ??= import("@nats-io/transport-node").then(({ connect }) =>
      connect({ servers: url.split(","), user, pass: password, inboxPrefix, timeout, reconnect: false }),
    );
    let reply: Uint8Array;
    try {
      const frame = encodeFrame(events.map(({ bytes }) => bytes));
      reply = (await (await connection).request(subjects.publish(publisherOf(credentials)), frame, { timeout })).data;
    } catch (cause) {
      close();
      const message = `NATS at ${url} gave no receipt (${messageOf(cause)}). Check the ledger and the credentials.`;
      throw new LedgerError("ledger_unavailable", message, { cause });
    } finally {
      inFlight -= 1;
      if (inFlight === 0 && connection !== undefined) idle = setTimeout(close, idleMillis);
    }
    return decodeReceipt(reply);
  };
}

/** The agent that a publisher's credentials speak for. It is empty for a subscriber's. */
export function publisherOf({ inboxPrefix }: NatsCredentials): string {
  return inboxPrefix.slice(subjects.inboxPrefix("").length);
}
