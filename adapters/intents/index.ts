// evidence-ledger/intents. The built-in providers and adapters are chosen in configuration, so none is exported.
export type { Capability } from "./capabilities/capability.js";
export { capabilities } from "./capabilities/core.js";
export { ProviderError } from "./failure.js";
export { defineProvider } from "./manifest.js";
export type { ModelAdapter, ModelRequest, ModelResponse } from "./models/model.js";
export { type Intents, type IntentsOptions, openIntents } from "./open.js";
export { type Call, implement, type Provider, type ReconcileCall } from "./provider.js";
export type { Intent, IntentResult } from "./runtime/intent.js";
export type { ToolAdapter } from "./tools/tool.js";
export { exchange } from "./vendor-http.js";
