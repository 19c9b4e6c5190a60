import type { IncomingHttpHeaders } from "node:http";
import { StringDecoder } from "node:string_decoder";
import { AmazonEventStream } from "./amazon-event-stream.js";
import type { Kept } from "./capture.js";
import { decoded, encodingOf } from "./encoding.js";
import { type HeldBody, maxBodyBytes } from "./held-body.js";
import { ReplyParser } from "./reply-parser.js";
import { nextTurn, Stepper } from "./steps.js";
import type { Reply, ReplyReader } from "./vendor.js";

export interface ReadReply extends Reply {
  /** It is a stream of a known API, and lacks its last event. */
  readonly isUnfinished: boolean;
  readonly isPartlyRead: boolean;
  readonly kept: Kept;
}

/** The time that events take to read depends on their shape, so the clock is checked after each slice of a step. */
const slice = { bytes: 4096, millis: 3 };

/** The gateway's own copy of a reply. Nothing that it finds can change what the client gets. */
export class ReplyCopy {
  readonly #body: HeldBody;
  readonly #hasReader: boolean;
  readonly #encoding: string | undefined;
  readonly #frames: AmazonEventStream | undefined;
  readonly #parser: ReplyParser;
  readonly #text = new StringDecoder();
  readonly #stepper = new Stepper((step) => this.#take(step));
  #size = 0;
  #truncated = false;

  constructor(read: ReplyReader | undefined, headers: IncomingHttpHeaders, body: HeldBody) {
    const type = String(headers["content-type"]);
    this.#body = body;
    this.#hasReader = read !== undefined;
    this.#encoding = encodingOf(headers["content-encoding"]);
    this.#frames = /^application\/vnd\.amazon\.eventstream/i.test(type) ? new AmazonEventStream() : undefined;
    this.#parser = new ReplyParser(read, this.#frames !== undefined || /^text\/event-stream/i.test(type));
  }

  /** If this returns a promise, pause the upstream until it resolves. */
  write(chunk: Buffer): Promise<void> | undefined {
    return this.#stepper.write(chunk);
  }

  /** It never rejects. */
  async end(): Promise<ReadReply> {
    await this.#stepper.end();
    const isReadable = this.#encoding === undefined || (await this.#readCompressed());
    this.#parser.end();
    const { reply, isStream, isPartlyRead } = this.#parser;
    const kept = {
      body: this.#body,
      encoding: this.#encoding,
      isAmazonStream: this.#frames !== undefined,
      size: isReadable ? this.#size : undefined,
      truncated: this.#truncated || this.#size > maxBodyBytes,
      isStream,
    };
    const isUnfinished = isStream && this.#hasReader && isReadable && !reply.end;
    return Object.assign(reply, { isUnfinished, isPartlyRead, kept });
  }

  async #take(step: Buffer): Promise<void> {
    this.#truncated ||= this.#body.length + step.length > maxBodyBytes;
    try {
      if (!this.#truncated) await this.#body.add(step);
    } catch {
      // There is no room for the rest. The client still gets all of it.
      this.#truncated = true;
    }
    if (this.#encoding === undefined) await this.#read(step);
  }

  /** A compressed reply is read only once it has ended, so that an open call holds no decoder. */
  async #readCompressed(): Promise<boolean> {
    try {
      for await (const step of decoded(this.#body.read(), this.#encoding)) await this.#read(step);
      return true;
    } catch {
      return false;
    }
  }

  async #read(step: Buffer): Promise<void> {
    let since = performance.now();
    for (let at = 0; at < step.length; at += slice.bytes) {
      if (performance.now() - since > slice.millis) {
        await nextTurn();
        since = performance.now();
      }
      const sent = step.subarray(at, at + slice.bytes);
      const plain = this.#frames?.write(sent) ?? sent;
      this.#size += plain.length;
      this.#parser.write(this.#text.write(plain));
    }
  }
}
