// Claude and Gemini on Google's Vertex AI. Their clients each have a variable of their own for its address.
import type { Vendor } from "../../ingest/edge/gateway/vendor.js";
import { anthropic, readMessage } from "./anthropic.js";
import { joinedOnce } from "./document.js";
import { readContent } from "./gemini.js";

const vertex = {
  defaultUpstream: "https://aiplatform.googleapis.com",
  sources: [],
  priceList: "google",
  upstreamPath: joinedOnce,
  /** A request goes to the regional address of the location in its path, so that its data stays in that region. */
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
  cloud: { alongWith: "anthropic", variable: "ANTHROPIC_VERTEX_BASE_URL", suffix: "/v1", login: () => ({}) },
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
  cloud: {
    alongWith: "gemini",
    variable: "GOOGLE_VERTEX_BASE_URL",
    login(env, takesAnyAddress) {
      // In its express mode Vertex AI takes the Gemini API's key, for which the client now holds the lease.
      const key = [env.GOOGLE_API_KEY, env.GEMINI_API_KEY]
        .map((one) => one?.trim())
        .find((one) => one && one !== env.LEDGER_LEASE);
      // Given an address but no key or project, Google's SDKs take it for a proxy, and leave the project out of their calls.
      const hasLogin = key || env.GOOGLE_VERTEX_BASE_URL || (env.GOOGLE_CLOUD_PROJECT && env.GOOGLE_CLOUD_LOCATION);
      return hasLogin || takesAnyAddress ? { key } : undefined;
    },
  },
  keyHeaders: ["x-goog-api-key"],
  endpoints: [
    { method: /POST/, path: /\/(?:models|endpoints)\/[^/:]+:countTokens$/ },
    {
      method: /POST/,
      path: /\/(?:models|endpoints)\/(?<model>[^/:]+):(?:streamG|g)enerateContent$/,
      read: readContent,
    },
  ],
};
