// A user's view of NATS: logins from `ledger nats credentials`, and the event stream read to its end.
import { jetstreamManager } from "@nats-io/jetstream";
import { connect, type NatsConnection } from "@nats-io/transport-node";
import { expect } from "vitest";
import type { TestLedger } from "./ledger.js";

export async function connectAs(ledger: TestLedger, ...role: string[]): Promise<NatsConnection> {
  const { url, user, password, inboxPrefix } = await ledger.json("nats", "credentials", "--role", ...role);
  return connect({
    servers: url.split(","),
    user,
    pass: password,
    inboxPrefix,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 100,
  });
}

/** The stream's first `size` messages, once it has that many. */
export async function readStream(connection: NatsConnection, size: number) {
  const manager = await jetstreamManager(connection);
  await expect
    .poll(async () => (await manager.streams.info("EVIDENCE")).state.last_seq, { timeout: 40_000 })
    .toBeGreaterThanOrEqual(size);
  const messages = [];
  for await (const message of await (await manager.jetstream().consumers.get("EVIDENCE")).consume()) {
    if (
      messages.push({
        index: Number(message.headers?.get("Ledger-Index")),
        subject: message.subject,
        data: Buffer.from(message.data),
      }) === size
    )
      break;
  }
  return messages;
}
