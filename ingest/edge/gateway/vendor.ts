// What the gateway needs to know of a vendor's API. adapters/vendors/ implements it.
import type { IncomingHttpHeaders } from "node:http";
import type { Event } from "../../../proto/event.js";

export type Llm = NonNullable<Event["llm"]>;
export type Tokens = Pick<Llm, "inputTokens" | "outputTokens" | "cacheReadTokens" | "cacheWriteTokens">;

export type VendorName = "openai" | "anthropic" | "gemini" | "bedrock" | "vertex-claude" | "vertex-gemini";

/** One step that the vendor bills. A call may have several, as when it compacts its input or consults another model. */
export interface Billed extends Tokens {
  readonly model?: string | undefined;
  /** What has a price of its own, in the price library's names. The tokens among them are also in the counts above. */
  readonly units?: { readonly [Name in PricedUnit]?: number | undefined };
}

// biome-ignore format: a vocabulary reads best as a sentence
type PricedUnit = "cache_write_1h_tokens" | "web_searches" | "input_audio_tokens" | "cache_audio_read_tokens" | "output_audio_tokens" | "output_image_tokens";

export interface ToolRequest {
  readonly callId?: string | undefined;
  readonly name?: string | undefined;
}

/** What a reply has said so far. */
export interface Reply {
  /** The vendor's id for it. Whoever else saw this call reports the same id, and so it is counted once. */
  id?: string | undefined;
  model?: string | undefined;
  tokens: Tokens;
  /** The usage so far, in the vendor's own field names. */
  usage?: Record<string, unknown> | undefined;
  /** What has been reported so far, even of a stream that was cut. Without it, `tokens` is priced. */
  billed?: readonly Billed[] | undefined;
  /** Where the vendor says that the model ran. */
  region?: string | undefined;
  /** The vendor's name for a tier with prices of its own. */
  tier?: string | undefined;
  finishReason?: string | undefined;
  /** By the call's place in the reply, since a stream gives one call in pieces. */
  readonly toolRequests: Map<string, ToolRequest>;
  /** A stream has reached its proper end, or has reported an error. */
  end?: "complete" | "error" | undefined;
}

export function emptyReply(): Reply {
  return { tokens: {}, toolRequests: new Map() };
}

/** Adds one JSON document to the reply: the whole body, or one event of a stream. */
export type ReplyReader = (reply: Reply, document: unknown) => void;

export interface Endpoint {
  readonly method: RegExp;
  /** A group named `model` gives the model, in place of the body. */
  readonly path: RegExp;
  /** Absent where no model runs and nothing changes, as in counting tokens. Such a request is not recorded. */
  readonly read?: ReplyReader;
}

export interface SigningKey {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string | undefined;
}

/** A request as it leaves for the upstream. */
export interface Outgoing {
  readonly origin: string;
  readonly path: string;
  readonly method: string;
  readonly headers: IncomingHttpHeaders;
  /** Gives the SHA-256 of its body, in hexadecimal. */
  bodyHash(): Promise<string>;
}

export interface Vendor {
  /** Also its route. */
  readonly name: VendorName;
  readonly defaultUpstream: string;
  /** The variables in which its clients look for a key and an address, in order. */
  readonly sources: readonly { key: string; url: string; bearer?: boolean }[];
  /** The headers that carry its keys. The first is used unless the client used another. */
  readonly keyHeaders: readonly [string, ...string[]];
  /** Where its coding agents send their session's id. */
  readonly sessionHeaders: readonly string[];
  /** The hook provider that those headers give away. The cross-check holds its hook to the calls that it is asked for. */
  readonly codingAgent?: string;
  readonly endpoints: readonly Endpoint[];
  /** Joins the upstream's own path, which has no closing slash, and what the client asked for after the route. */
  upstreamPath(base: string, asked: string, isExact?: boolean): string;
  /** Where the vendor has several addresses, the one for this request. It is asked only in place of `defaultUpstream`. */
  addressFor?(path: string, headers: IncomingHttpHeaders): string | undefined;
  /** The headers of a request that must be signed for its upstream. */
  sign?(request: Outgoing, upstream: { readonly signingKey?: SigningKey | undefined }): Promise<IncomingHttpHeaders>;
}

/** An estimate in US dollars, or nothing if the price or the usage is unknown. */
export type Pricer = (vendor: VendorName, upstream: string, model: string, reply: Reply) => number | undefined;
