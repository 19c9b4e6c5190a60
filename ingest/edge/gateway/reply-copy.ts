import type { IncomingHttpHeaders } from "node:http";
import { StringDecoder } from "node:string_decoder";
import { createParser, type EventSourceParser } from "eventsource-parser";
import { decoded, maxBodyBytes } from "./encoding.js";
import { asServerSentEvents } from "./event-stream.js";
import { emptyReply, type Reply, type ReplyReader } from "./vendor.js";

export interface ReadReply extends Reply {
  readonly isStream: boolean;
  /** It is a stream of a known API, and lacks its last event. */
  readonly isUnfinished: boolean;
  /** Absent if its encoding could not be undone. */
  readonly body: Buffer | undefined;
  readonly truncated: boolean;
}

/** A stream is read in steps of this size, so that a short one costs nothing until it has been passed on. */
const stepBytes = 64 * 1024;

/** The gateway's own copy of a reply. Nothing that it finds can change what the client gets. */
export class ReplyCopy {
  readonly #reply: Reply = emptyReply();
  readonly #read: ReplyReader | undefined;
  readonly #encoding: string | undefined;
  readonly #isAmazons: boolean;
  #stream: { parser: EventSourceParser; text: StringDecoder } | undefined;
  readonly #kept: Buffer[] = [];
  #bytes = 0;
  #unread: Buffer[] = [];
  #readBytes = 0;

  constructor(read: ReplyReader | undefined, headers: IncomingHttpHeaders) {
    this.#read = read;
    this.#encoding = headers["content-encoding"]?.toString();
    this.#isAmazons = /^application\/vnd\.amazon\.eventstream/i.test(String(headers["content-type"]));
    if (/^text\/event-stream/i.test(String(headers["content-type"]))) this.#startStream();
  }

  write(chunk: Buffer): void {
    this.#bytes += chunk.length;
    if (this.#bytes <= maxBodyBytes) this.#kept.push(chunk);
    if (!this.#stream || this.#encoding) return;
    this.#unread.push(chunk);
    if (this.#bytes - this.#readBytes >= stepBytes) this.#feed(Buffer.concat(this.#unread));
  }

  end(): ReadReply {
    const sent = decoded(Buffer.concat(this.#kept), this.#encoding);
    const body = sent && this.#isAmazons ? asServerSentEvents(sent) : sent;
    // Some servers do not say that they stream.
    const isUndeclared =
      !this.#stream && (this.#isAmazons || /^(?:data|event):/.test(body?.toString("latin1", 0, 6) ?? ""));
    if (isUndeclared) this.#startStream();
    if (this.#stream) {
      this.#feed(((this.#encoding || isUndeclared) && body) || Buffer.concat(this.#unread));
      // Some servers leave out the blank line after their last event.
      this.#stream.parser.feed("\n\n");
    } else if (body && this.#read) this.#take(body.toString().trim());
    const isStream = this.#stream !== undefined;
    const isUnfinished = Boolean(isStream && this.#read && body && !this.#reply.end);
    return Object.assign(this.#reply, { isStream, isUnfinished, body, truncated: this.#bytes > maxBodyBytes });
  }

  #startStream(): void {
    this.#stream = { parser: createParser({ onEvent: ({ data }) => this.#take(data) }), text: new StringDecoder() };
  }

  #feed(bytes: Buffer): void {
    const text = this.#stream?.text.write(bytes) ?? "";
    this.#stream?.parser.feed(this.#readBytes === 0 ? text.replace(/^\ufeff/, "") : text);
    [this.#unread, this.#readBytes] = [[], this.#bytes];
  }

  #take(text: string): void {
    let document: unknown;
    try {
      document = JSON.parse(text);
    } catch {
      // Such as OpenAI's "[DONE]".
      document = text;
    }
    // Without "alt=sse", Gemini streams one JSON array.
    for (const one of Array.isArray(document) ? document : [document]) this.#read?.(this.#reply, one);
  }
}
