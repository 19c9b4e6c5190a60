// The package's root export. Importing it loads no DuckDB, Fastify, NATS client or framework.
export type { Action, Outcome, Receipt } from "./action.js";
export { type Client, type ClientOptions, createClient } from "./client.js";
export { flush } from "./connect.js";
export type { Details, Facts } from "./facts.js";
export { type WrapFetchOptions, wrapFetch } from "./fetch.js";
export { type Proof, type SubscribedEntry, type SubscribeOptions, subscribe } from "./subscribe.js";
export { logTrace, type Trace } from "./trace.js";
