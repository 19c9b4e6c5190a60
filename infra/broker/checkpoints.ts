import type { Msg, NatsConnection, Subscription } from "@nats-io/transport-node";
import { onReconnect } from "./connection.js";
import { internal } from "./streams.js";

/** Hears each checkpoint that the writer announces. It asks for the newest one now, and after each lost connection. */
export function followCheckpoints(connection: NatsConnection, onCheckpoint: (message: Msg) => void): Subscription {
  const subscription = connection.subscribe(internal.checkpoint, { callback: (_, message) => onCheckpoint(message) });
  const ask = (): void => connection.publish(internal.announce);
  onReconnect(connection, ask);
  ask();
  return subscription;
}
