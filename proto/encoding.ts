import protobuf, { type Writer } from "protobufjs/minimal.js";

/** A writer that is reused, because a new one starts small and would copy a frame a dozen times as it grew. */
let spare: Writer | undefined;

/** The bytes that `write` gives to a writer. */
export function encoded(write: (writer: Writer) => unknown): Uint8Array {
  // Take it out while it is in use, so that a writer left half written by an exception is never reused.
  const writer = spare ?? protobuf.Writer.create();
  spare = undefined;
  write(writer);
  const bytes = writer.finish();
  spare = writer.reset();
  return bytes;
}
