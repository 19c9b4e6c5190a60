// Claude on Amazon Bedrock, through InvokeModel.
import type { IncomingHttpHeaders } from "node:http";
import aws4 from "aws4";
import type { Vendor } from "../../ingest/edge/gateway/vendor.js";
import { LedgerError } from "../../proto/errors.js";
import { anthropic, readMessage } from "./anthropic.js";

const scopePattern = /^AWS4-HMAC-SHA256 Credential=(?<keyId>\w+)\/\d+\/(?<region>[a-z0-9-]+)\/bedrock\//;

/** Whose key a request is signed with, and for which region. */
function scopeOf({ authorization = "" }: IncomingHttpHeaders): Partial<Record<"keyId" | "region", string>> {
  return scopePattern.exec(authorization)?.groups ?? {};
}

export function bedrockAddress(region: string, service = "bedrock-runtime"): string {
  return `https://${service}.${region}.amazonaws.com`;
}

export const bedrock: Vendor = {
  name: "bedrock",
  defaultUpstream: bedrockAddress("us-east-1"),
  sources: [],
  keyHeaders: ["authorization"],
  sessionHeaders: anthropic.sessionHeaders,
  codingAgent: "claude-code",
  endpoints: [
    { method: /POST/, path: /^\/model\/(?<model>[^/]+)\/invoke(?:-with-response-stream)?$/, read: readMessage },
    { method: /POST/, path: /^\/model\/[^/]+\/count-tokens$/ },
    { method: /GET|HEAD/, path: /^\/(?:inference-profiles|foundation-models)(?:\/[^/]+)?$/ },
  ],
  upstreamPath: (base, asked) => base + asked,

  addressFor(path, headers) {
    const { region } = scopeOf(headers);
    return region && bedrockAddress(region, path.startsWith("/model/") ? "bedrock-runtime" : "bedrock");
  },

  /** The client signed for the gateway's address, so the request is signed again for Amazon's, with the same key. */
  async sign({ origin, path, method, headers, bodyHash }, { signingKey }) {
    const { keyId, region } = scopeOf(headers);
    if (!keyId || !region) return headers;
    if (keyId !== signingKey?.accessKeyId) {
      const problem = "the call is signed with AWS credentials that the gateway was not given";
      const remedy = 'Export them where you run "ledger wrap", or use --no-gateway';
      throw new LedgerError("vendor_key_missing", `${problem}. ${remedy}.`);
    }
    const { authorization: _, "x-amz-date": __, "x-amz-security-token": ___, ...kept } = headers;
    const covered = Object.fromEntries(Object.entries(kept).filter(([name]) => /^(?:x-amz|content-type$)/.test(name)));
    covered["x-amz-content-sha256"] ??= await bodyHash();
    const request = { service: "bedrock", region, host: new URL(origin).host, path, method, headers: covered };
    const signed = aws4.sign(request, signingKey).headers ?? {};
    return {
      ...kept,
      ...Object.fromEntries(Object.entries(signed).map(([name, value]) => [name.toLowerCase(), `${value}`])),
    };
  },
};
