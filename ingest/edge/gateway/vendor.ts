// What the gateway needs to know of a vendor's API. adapters/vendors/ implements it.
import type { IncomingHttpHeaders } from "node:http";
import type { Config } from "../../../infra/config.js";
import type { Event } from "../../../proto/event.js";

export type Llm = NonNullable<Event["llm"]>;
export type Tokens = Pick<Llm, "inputTokens" | "outputTokens" | "cacheReadTokens" | "cacheWriteTokens">;

/** The `name` of one of the vendors in adapters/vendors/list.ts. */
export type VendorName = string;

/** One step that the vendor bills. A call may have several, as when it compacts its input or consults another model. */
export interface Billed extends Tokens {
  readonly model?: string | undefined;
  /** Counts that are priced separately, under the price library's names. Those of tokens are included in the totals too. */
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
  /** The vendor's id for it. A transcript of the same call has this id too, which lets the call be counted once. */
  id?: string | undefined;
  model?: string | undefined;
  tokens: Tokens;
  /** The usage so far, in the vendor's own field names. */
  usage?: Record<string, unknown> | undefined;
  /** The steps to charge for, even if the stream was cut. If this is absent, `tokens` is priced instead. */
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

/** An address, a key, or both. */
export interface UpstreamChoice {
  readonly url?: string | undefined;
  readonly key?: string | undefined;
  /** The key goes in `authorization`, and not in the vendor's usual header. */
  readonly bearer?: boolean | undefined;
  /** The address is a client's own base URL, so no version such as /v1 is added to it. */
  readonly isExact?: boolean | undefined;
  readonly signingKey?: SigningKey | undefined;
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

/** A pair of variables in which a vendor's clients look for a key and an address. */
export interface KeySource {
  readonly key: string;
  readonly url: string;
  /** Another variable that some clients read in place of `url`. */
  readonly urlAlias?: string;
  /** What clients expect the address to end in, such as /v1. */
  readonly suffix?: string;
  /** The key goes in `authorization`, and not in the vendor's usual header. */
  readonly bearer?: boolean;
}

/** How `ledger wrap` routes a cloud that sells another vendor's models. The client keeps its cloud login. */
export interface Cloud {
  /** It is routed whenever this vendor is. */
  readonly alongWith: VendorName;
  /** The variable in which clients look for its address, and what they expect that address to end in. */
  readonly variable: string;
  readonly suffix?: string;
  /**
   * The address and keys that these variables give it, or nothing if it cannot be routed with them.
   * `takesAnyAddress` says that the client is known to accept an address, whatever its other variables are.
   */
  login(env: NodeJS.ProcessEnv, takesAnyAddress: boolean): UpstreamChoice | undefined;
}

/** All that the ledger knows of a model vendor. Routes, settings, `ledger wrap` and prices are derived from it. */
export interface Vendor {
  /** It is also the route, and the key under `gateway` in config.yaml. */
  readonly name: VendorName;
  readonly defaultUpstream: string;
  /** In the order in which clients look. A cloud has none. */
  readonly sources: readonly KeySource[];
  readonly cloud?: Cloud;
  /** Variables besides the keys of `sources` whose values must be redacted. */
  readonly secretVariables?: readonly string[];
  /** The headers that carry its keys. The first is used unless the client used another. */
  readonly keyHeaders: readonly [string, ...string[]];
  /** A header that a client fills from a variable. It may hold a lease, followed by a space and the header's own value. */
  readonly leaseHeader?: string;
  /** The headers in which its coding agent sends a session id. */
  readonly sessionHeaders?: readonly string[];
  /** The hook provider of that coding agent. Its hook is expected to report each tool call that the model asks for. */
  readonly codingAgent?: string;
  readonly endpoints: readonly Endpoint[];
  /** Matches the names of its own models, for a transcript that does not say who served a call. */
  readonly models?: RegExp;
  /** Its id in the price list of @pydantic/genai-prices. By default that is its name. */
  readonly priceList?: string;
  /** Prices that the list lacks, by model. */
  readonly prices?: Config["gateway"]["prices"];
  /** The model in the request sets the price, ahead of the one in the reply. */
  readonly isPricedAsAsked?: boolean;
  /** Joins the upstream's own path, which has no closing slash, and what the client asked for after the route. */
  upstreamPath(base: string, asked: string, isExact?: boolean): string;
  /** Where the vendor has several addresses, the one for this request. It is not asked if the user named an address. */
  addressFor?(path: string, headers: IncomingHttpHeaders): string | undefined;
  /** The headers of a request that must be signed for its upstream. */
  sign?(request: Outgoing, upstream: UpstreamChoice): Promise<IncomingHttpHeaders>;
}

/** An estimate in US dollars, or nothing if the price or the usage is unknown. */
export type Pricer = (vendor: VendorName, upstream: string, model: string, reply: Reply) => number | undefined;
