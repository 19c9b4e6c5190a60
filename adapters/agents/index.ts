// The export `evidence-ledger/agents`. Importing it loads no framework.
export { type Canary, createCanary } from "../canaries/canary.js";
export { type McpProxyOptions, mcpProxyAdapter } from "../mcp/adapter.js";
export type { AgentAdapter, AgentTask, AgentTrace, Environment, NetworkRule, Tool, TraceEvent } from "./adapter.js";
export { type CallableAgent, type CallableOptions, callableAdapter } from "./callable.js";
export { type ConformanceOptions, type ConformanceReport, checkConformance } from "./conformance.js";
export type { AgentContext } from "./context.js";
export { type HttpOptions, httpAdapter } from "./http.js";
export { type LlmOptions, llmAdapter } from "./llm.js";
export type { RecordingOptions } from "./run-recorder.js";
export { type SubprocessOptions, subprocessAdapter } from "./subprocess.js";
export { wrapCallableTools } from "./tools.js";
