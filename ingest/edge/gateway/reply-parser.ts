// Finds the JSON documents in a reply's text and gives them to the vendor's reader, in bounded memory.
import { JsonOutline } from "./json-outline.js";
import { JsonScanner } from "./json-scanner.js";
import { type EventSink, ServerSentEvents } from "./server-sent-events.js";
import { emptyReply, type Reply, type ReplyReader, type ToolRequest } from "./vendor.js";

/** A longer document is scanned instead of parsed. */
const longestParsed = 256 * 1024;
const longestUsage = 16 * 1024;
const maxToolRequests = { count: 4096, characters: 512 * 1024 };

export class ReplyParser {
  readonly reply: Reply = { ...emptyReply(), toolRequests: new BoundedToolRequests(() => this.#overflow()) };
  /** The reply held more than there was room to read, so some of its tool calls or usage may be missing. */
  isPartlyRead = false;
  readonly #read: ReplyReader | undefined;
  readonly #documents: EventSink = { add: (piece) => this.#add(piece), end: () => this.#endDocument() };
  #events: ServerSentEvents | undefined;
  #hasBegun = false;
  #text = "";
  #scanner: JsonScanner | undefined;

  constructor(read: ReplyReader | undefined, isStream: boolean) {
    this.#read = read;
    if (isStream) this.#events = new ServerSentEvents(this.#documents);
  }

  get isStream(): boolean {
    return this.#events !== undefined;
  }

  write(piece: string): void {
    const text = this.#hasBegun ? piece : piece.replace(/^\ufeff/, "");
    // Some servers do not say that they stream.
    if (!this.#hasBegun && /^(?:data|event):/.test(text)) this.#events ??= new ServerSentEvents(this.#documents);
    this.#hasBegun ||= text !== "";
    if (!this.#read) return;
    if (this.#events) this.#events.write(text);
    else this.#add(text);
  }

  end(): void {
    (this.#events ?? this.#documents).end();
  }

  #add(piece: string): void {
    this.#text += piece;
    if (!this.#scanner && this.#text.length <= longestParsed) return;
    this.#scanner ??= new JsonScanner(
      new JsonOutline(
        (document) => this.#take(document),
        () => this.#overflow(),
      ),
    );
    this.#scanner.write(this.#text);
    this.#text = "";
  }

  #endDocument(): void {
    const text = this.#text.trim();
    [this.#text, this.#scanner] = ["", undefined];
    if (text === "") return;
    const document = parsedOrText(text);
    // Without "alt=sse", Gemini streams one JSON array.
    for (const one of Array.isArray(document) ? document : [document]) this.#take(one);
  }

  #take(document: unknown): void {
    const { reply } = this;
    const earlier = reply.usage;
    try {
      this.#read?.(reply, document);
      // Each event's usage is merged into the earlier ones, so it could otherwise grow without end.
      if (reply.usage === earlier || JSON.stringify(reply.usage).length <= longestUsage) return;
    } catch {
      // A document of a shape that the reader cannot take must not end the call.
    }
    reply.usage = earlier;
    this.#overflow();
  }

  #overflow(): void {
    this.isPartlyRead = true;
  }
}

/** OpenAI ends a stream with "[DONE]", which is not JSON. */
function parsedOrText(text: string): unknown {
  try {
    return text === "[DONE]" ? text : JSON.parse(text);
  } catch {
    return text;
  }
}

class BoundedToolRequests extends Map<string, ToolRequest> {
  readonly #overflow: () => void;
  #characters = 0;

  constructor(overflow: () => void) {
    super();
    this.#overflow = overflow;
  }

  override set(place: string, request: ToolRequest): this {
    const earlier = this.get(place);
    const characters = this.#characters + lengthOf(request) + (earlier ? -lengthOf(earlier) : place.length);
    if (characters > maxToolRequests.characters || (!earlier && this.size >= maxToolRequests.count)) {
      this.#overflow();
      return this;
    }
    this.#characters = characters;
    return super.set(place, request);
  }
}

function lengthOf({ callId = "", name = "" }: ToolRequest): number {
  return callId.length + name.length;
}
