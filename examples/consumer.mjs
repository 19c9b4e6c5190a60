// A durable consumer of the event subjects, with nothing but a NATS client and the package's .proto files.
// It prints each event that it has not seen before, and ends when it has caught up:
//
//   ledger nats credentials --role subscriber | node examples/consumer.mjs
import { createRequire } from "node:module";
import { json } from "node:stream/consumers";
import { AckPolicy, jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import protobuf from "protobufjs";

const { resolve } = createRequire(import.meta.url);
const schema = await protobuf.load(
  ["entry", "event"].map((name) => resolve(`evidence-ledger/proto/evidence/v1/${name}.proto`)),
);
const [Entry, Event] = ["Entry", "Event"].map((name) => schema.lookupType(`evidence.v1.${name}`));

const { url, user, password } = await json(process.stdin);
const connection = await connect({ servers: url, user, pass: password });
const manager = await jetstreamManager(connection);
await manager.consumers.add("EVIDENCE", { durable_name: "example", ack_policy: AckPolicy.Explicit });
const consumer = await manager.jetstream().consumers.get("EVIDENCE", "example");

for (let message = await consumer.next({ expires: 1000 }); message; message = await consumer.next({ expires: 1000 })) {
  const event = Event.decode(Entry.decode(message.data).event);
  // Delivery is at least once, so a real consumer keys its own store by this index.
  const index = Number(message.headers.get("Ledger-Index"));
  console.log(JSON.stringify({ index, subject: message.subject, actionId: event.actionId, name: event.name }));
  await message.ackAck();
}
await connection.close();
