import protobuf, { type Writer } from "protobufjs/minimal.js";

/** A new writer starts small, and would copy a frame a dozen times as it grew. */
let spare: Writer | undefined;

/** The bytes that `write` gives to a writer. */
export function encoded(write: (writer: Writer) => unknown): Uint8Array {
  // One that a failure leaves half written is not kept.
  const writer = spare ?? protobuf.Writer.create();
  spare = undefined;
  write(writer);
  const bytes = writer.finish();
  spare = writer.reset();
  return bytes;
}
