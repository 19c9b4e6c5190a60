import type { Declaration } from "../declaration.js";
import { base, toolsUnseen } from "./base.js";

const python = (...names: string[]) => names.map((name) => ({ type: "python", package: name }) as const);
const node = (...names: string[]) => names.map((name) => ({ type: "node", package: name }) as const);

/** Tool events that the agent's own code reports, through an SDK's handler or over OTLP. */
const reportsTools = { ...base.events, tool_call: "sdk", tool_result: "sdk" } as const;
const blindSpots = { ...base.blindSpots, ...toolsUnseen };
const streamUsage = {
  stream_usage: "A streamed chat has no token counts unless the client asks the vendor for them.",
};

export const frameworks: readonly Declaration[] = [
  {
    ...base,
    id: "langchain-python",
    title: "LangChain (Python)",
    probes: python("langchain", "langchain-core"),
    events: reportsTools,
    blindSpots: { ...blindSpots, ...streamUsage },
    testedWith: "langchain 1.2.13",
  },
  {
    ...base,
    id: "langchain-node",
    title: "LangChain (Node.js)",
    probes: node("langchain", "@langchain/core"),
    events: reportsTools,
    blindSpots,
    testedWith: "langchain 1.6.7",
  },
  {
    ...base,
    id: "langgraph-python",
    title: "LangGraph (Python)",
    probes: python("langgraph"),
    events: reportsTools,
    blindSpots: { ...blindSpots, ...streamUsage, graph_state: "Nodes and state changes are not seen." },
    testedWith: "langgraph 1.1.3",
  },
  {
    ...base,
    id: "crewai-cli",
    title: "CrewAI",
    probes: [...python("crewai"), { type: "command", program: "crewai", args: ["--version"] }],
    variables: { OPENAI_MODEL_NAME: "{model}" },
    events: reportsTools,
    blindSpots: { ...blindSpots, crew_members: "Calls are not told apart by crew member or task." },
  },
  {
    ...base,
    id: "autogen-cli",
    title: "AutoGen",
    probes: python("autogen-agentchat", "pyautogen", "ag2", "autogen"),
    events: reportsTools,
    blindSpots: { ...blindSpots, code_execution: "Code that its executors run is not seen." },
  },
  {
    ...base,
    id: "openai-agents-sdk",
    title: "OpenAI Agents SDK",
    probes: [...node("@openai/agents"), ...python("openai-agents")],
    // Its traces go to the vendor with the API key, which here is a lease.
    variables: { OPENAI_AGENTS_DISABLE_TRACING: "1", OPENAI_DEFAULT_MODEL: "{model}" },
    events: reportsTools,
    blindSpots: { ...blindSpots, hosted_tools: "Tools that run at the vendor, and realtime sessions, are not seen." },
    testedWith: "@openai/agents 0.14.3, openai-agents 0.10.5",
  },
  {
    ...base,
    id: "llamaindex-python",
    title: "LlamaIndex (Python)",
    probes: python("llama-index-core", "llama-index"),
    events: reportsTools,
    blindSpots: { ...blindSpots, ...streamUsage, retrieval: "Retrieval from a local index is not seen." },
    testedWith: "llama-index-core 0.14.18",
  },
  {
    ...base,
    id: "semantic-kernel",
    title: "Semantic Kernel",
    probes: [...python("semantic-kernel"), { type: "nuget", package: "Microsoft.SemanticKernel" }],
    variables: { OPENAI_CHAT_MODEL_ID: "{model}" },
    events: reportsTools,
    blindSpots: {
      ...blindSpots,
      dotnet_endpoint: "A .NET program must itself pass OPENAI_BASE_URL to its connector as the endpoint.",
    },
  },
  {
    ...base,
    id: "python-amc-sdk",
    title: "Python SDK (evidence_ledger)",
    probes: [{ type: "python_sdk" }],
    events: reportsTools,
    blindSpots: { ...base.blindSpots, self_reported: "Traces are the agent's own word, and it may leave any out." },
    testedWith: "evidence_ledger, as shipped",
  },
];
