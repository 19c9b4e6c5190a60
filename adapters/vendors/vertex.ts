// Claude and Gemini on Google's Vertex AI. Their clients each have a variable of their own for its address.
import type { Vendor } from "../../ingest/edge/gateway/vendor.js";
import { anthropic, readMessage } from "./anthropic.js";
import { joinedOnce } from "./document.js";
import { readContent } from "./gemini.js";

const vertex = {
  defaultUpstream: "https://aiplatform.googleapis.com",
  sources: [],
  upstreamPath: joinedOnce,
  /** A request names its location, and must not leave it. */
  addressFor(path: string): string | undefined {
    const location = /^\/v\w+\/projects\/[^/]+\/locations\/([a-z0-9-]+)\//.exec(path)?.[1];
    if (location === undefined || location === "global") return undefined;
    return /^(?:us|eu)$/.test(location)
      ? `https://aiplatform.${location}.rep.googleapis.com`
      : `https://${location}-aiplatform.googleapis.com`;
  },
};

export const vertexClaude: Vendor = {
  ...vertex,
  name: "vertex-claude",
  keyHeaders: ["authorization"],
  sessionHeaders: anthropic.sessionHeaders,
  codingAgent: "claude-code",
  endpoints: [
    { method: /POST/, path: /\/publishers\/anthropic\/models\/count-tokens:rawPredict$/ },
    {
      method: /POST/,
      path: /\/publishers\/anthropic\/models\/(?<model>[^/:]+):(?:streamR|r)awPredict$/,
      read: readMessage,
    },
  ],
};

export const vertexGemini: Vendor = {
  ...vertex,
  name: "vertex-gemini",
  keyHeaders: ["x-goog-api-key"],
  sessionHeaders: [],
  endpoints: [
    { method: /POST/, path: /\/(?:models|endpoints)\/[^/:]+:countTokens$/ },
    {
      method: /POST/,
      path: /\/(?:models|endpoints)\/(?<model>[^/:]+):(?:streamG|g)enerateContent$/,
      read: readContent,
    },
  ],
};
