// Amazon's binary event stream, which Bedrock answers with in place of server-sent events.
import { isObject } from "../../../proto/fields.js";

/** A frame starts with its length, its headers' length and a checksum, and ends with another checksum. */
const [preludeBytes, checksumBytes] = [12, 4];

/** A model's frames are a few hundred bytes long. */
const longestFrame = 1024 * 1024;

/** Turns frames into server-sent events. Inside a frame they are in base64, where redaction could not find a secret. */
export class AmazonEventStream {
  #chunks: Buffer[] = [];
  #bytes = 0;
  /** How many bytes must be in hand before there is anything to read. */
  #needed = preludeBytes;
  /** How many of the next bytes are left out. */
  #skipped = 0;

  /** Returns the events of the frames that this chunk completes. */
  write(chunk: Buffer): Buffer {
    const wanted = chunk.subarray(Math.min(this.#skipped, chunk.length));
    this.#skipped -= chunk.length - wanted.length;
    if (wanted.length > 0) this.#chunks.push(wanted);
    this.#bytes += wanted.length;
    if (this.#bytes < this.#needed) return Buffer.alloc(0);

    let [rest, events] = [Buffer.concat(this.#chunks), ""];
    for (this.#needed = preludeBytes; rest.length >= this.#needed; ) {
      const [start, end] = [preludeBytes + rest.readUInt32BE(4), rest.readUInt32BE(0)];
      const isBroken = start > end - checksumBytes;
      if (isBroken || end > longestFrame) {
        events += isBroken ? ": the rest could not be read\n\n" : `: a frame of ${end} bytes was left out\n\n`;
        this.#skipped = isBroken ? Number.POSITIVE_INFINITY : Math.max(0, end - rest.length);
      } else if (end > rest.length) {
        this.#needed = end;
        break;
      } else {
        events += `data: ${eventIn(rest.toString("utf8", start, end - checksumBytes)).replace(/[\r\n]/g, " ")}\n\n`;
      }
      rest = rest.subarray(isBroken ? rest.length : end);
    }
    [this.#chunks, this.#bytes] = [[rest], rest.length];
    return Buffer.from(events);
  }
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
