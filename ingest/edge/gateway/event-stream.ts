// Amazon's binary event stream, which Bedrock answers with in place of server-sent events.
import { isObject } from "../../../proto/fields.js";

/** A frame starts with its length, its headers' length and a checksum, and ends with another checksum. */
const [preludeBytes, checksumBytes] = [12, 4];

/** The same events as text. Inside a frame they are in base64, where redaction could not find a secret. */
export function asServerSentEvents(stream: Buffer): Buffer {
  const events: string[] = [];
  for (let at = 0; at + preludeBytes <= stream.length; ) {
    const [start, end] = [at + preludeBytes + stream.readUInt32BE(at + 4), at + stream.readUInt32BE(at)];
    if (end > stream.length || start > end - checksumBytes) break;
    events.push(`data: ${eventIn(stream.toString("utf8", start, end - checksumBytes)).replace(/[\r\n]/g, " ")}\n\n`);
    at = end;
  }
  return Buffer.from(events.join(""));
}

/** A frame holds one of the model's events, or else an exception, which has a message. */
function eventIn(payload: string): string {
  try {
    const frame: unknown = JSON.parse(payload);
    if (isObject(frame) && typeof frame.bytes === "string") return Buffer.from(frame.bytes, "base64").toString();
    return isObject(frame) && "message" in frame ? JSON.stringify({ type: "error", error: frame }) : payload;
  } catch {
    return payload;
  }
}
