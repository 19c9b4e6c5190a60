// The package's root export. Importing it loads no DuckDB, Fastify, NATS client or framework.
export type { Action, Outcome, Receipt } from "./action.js";
export { type Client, type ClientOptions, createClient } from "./client.js";
export { flush } from "./connect.js";
export type { Details, Facts } from "./facts.js";
export { type BundleReport, verifyBundle } from "./verify.js";
