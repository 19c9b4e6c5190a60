import type { Vendor } from "../../ingest/edge/gateway/vendor.js";
import { anthropic } from "./anthropic.js";
import { bedrock } from "./bedrock.js";
import { gemini } from "./gemini.js";
import { openai } from "./openai.js";
import { vertexClaude, vertexGemini } from "./vertex.js";

/** Every vendor that the gateway has a route for. */
export const vendors: readonly Vendor[] = [openai, anthropic, gemini, bedrock, vertexClaude, vertexGemini];
