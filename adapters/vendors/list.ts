import type { Vendor } from "../../ingest/edge/gateway/vendor.js";
import { anthropic } from "./anthropic.js";
import { bedrock } from "./bedrock.js";
import { gemini } from "./gemini.js";
import { openai } from "./openai.js";
import { vertexClaude, vertexGemini } from "./vertex.js";

/** Every model vendor. To add one, declare it in a file of its own and list it here. */
// biome-ignore format: one to a line
export const vendors: readonly Vendor[] = [
  openai,
  anthropic,
  gemini,
  bedrock,
  vertexClaude,
  vertexGemini,
];

/** The vendors that are reached with a key of their own, as opposed to the clouds that sell their models. */
export const directVendors: readonly Vendor[] = vendors.filter(({ cloud }) => !cloud);
