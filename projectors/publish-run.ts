// The NATS client spends about 4 µs on each publish, mostly in encoding its command. So a run of entries is encoded here
// in one buffer, as the HPUB commands of the NATS protocol, and joins the client's queue in one piece.
import type { JetStreamClient } from "@nats-io/jetstream";
import { headers, type NatsConnection } from "@nats-io/transport-node";
import { isObject } from "../proto/fields.js";
import { subjects } from "../proto/subjects.js";
import { subjectOf } from "./subject.js";

const expectedHeader = "Nats-Expected-Last-Sequence";
/** More than a command's subject, lengths and headers can take. */
const commandBytes = 512;

/** Publishes entries from the index `start`, each only if the one before has landed. So one ack, for the last, proves them all. */
export async function publishRun(
  connection: NatsConnection,
  stream: JetStreamClient,
  leaves: readonly Uint8Array[],
  start: number,
): Promise<void> {
  const last = leaves.at(-1);
  if (!last) return;
  const lastIndex = start + leaves.length - 1;
  if (leaves.length > 1) sendCommands(connection, encodePublishes(leaves.slice(0, -1), start));
  const own = headers();
  for (const name of [subjects.indexHeader, expectedHeader]) own.set(name, String(lastIndex));
  await stream.publish(subjectOf(last, lastIndex), last, { headers: own, timeout: 2000 });
}

function encodePublishes(leaves: readonly Uint8Array[], start: number): Buffer {
  const commands = Buffer.allocUnsafe(leaves.reduce((sum, leaf) => sum + leaf.length + commandBytes, 0));
  let end = 0;
  let index = start;
  for (const leaf of leaves) {
    const head = `NATS/1.0\r\n${subjects.indexHeader}: ${index}\r\n${expectedHeader}: ${index}\r\n\r\n`;
    const lengths = `${head.length} ${head.length + leaf.length}`;
    end += commands.write(`HPUB ${subjectOf(leaf, index)} ${lengths}\r\n${head}`, end, "latin1");
    commands.set(leaf, end);
    end = commands.writeUInt16BE(0x0d0a, end + leaf.length);
    index += 1;
  }
  return commands.subarray(0, end);
}

/** The client does not declare this method, which is one reason why package.json pins its version. */
function sendCommands(connection: unknown, commands: Uint8Array): void {
  const protocol = isObject(connection) ? connection.protocol : undefined;
  if (!isObject(protocol) || typeof protocol.sendCommand !== "function")
    throw new Error("this version of the NATS client has no sendCommand");
  protocol.sendCommand(commands);
}
