// Claude on Amazon Bedrock, through InvokeModel.
import type { IncomingHttpHeaders } from "node:http";
import type { UpstreamChoice, Vendor } from "../../ingest/edge/gateway/vendor.js";
import { LedgerError } from "../../proto/errors.js";
import { isOn } from "../hooks/switches.js";
import { anthropic, readMessage } from "./anthropic.js";

const scopePattern = /^AWS4-HMAC-SHA256 Credential=(?<keyId>\w+)\/\d+\/(?<region>[a-z0-9-]+)\/bedrock\//;

/** Whose key a request is signed with, and for which region. */
function scopeOf({ authorization = "" }: IncomingHttpHeaders): Partial<Record<"keyId" | "region", string>> {
  return scopePattern.exec(authorization)?.groups ?? {};
}

function bedrockAddress(region: string, service = "bedrock-runtime"): string {
  return `https://${service}.${region}.amazonaws.com`;
}

export const bedrock: Vendor = {
  name: "bedrock",
  defaultUpstream: bedrockAddress("us-east-1"),
  sources: [],
  cloud: {
    alongWith: "anthropic",
    variable: "ANTHROPIC_BEDROCK_BASE_URL",
    login: (env) => (bedrockProblem(env) ? undefined : bedrockLogin(env)),
  },
  secretVariables: ["AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
  priceList: "aws",
  // A reply names the model without its region, and the price depends on the region.
  isPricedAsAsked: true,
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
    // The SDK reads the list of vendors too, and may load no library for it.
    const { default: aws4 } = await import("aws4");
    const signed = aws4.sign(request, signingKey).headers ?? {};
    return {
      ...kept,
      ...Object.fromEntries(Object.entries(signed).map(([name, value]) => [name.toLowerCase(), `${value}`])),
    };
  },
};

/** Why calls to Bedrock cannot go through the gateway with these variables, if they cannot. */
export function bedrockProblem(env: NodeJS.ProcessEnv): string | undefined {
  const hasAddress = Boolean(env.ANTHROPIC_BEDROCK_BASE_URL);
  const moved = ["AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "AWS_USE_FIPS_ENDPOINT"].find((name) => env[name]);
  if (moved && !hasAddress) return `${moved} is set, so put that address in ANTHROPIC_BEDROCK_BASE_URL too`;
  if (hasAddress && isOn(env.CLAUDE_CODE_SKIP_BEDROCK_AUTH)) return undefined;
  if (env.AWS_BEARER_TOKEN_BEDROCK) {
    // Unlike a signature, a key does not say which region its call is for.
    const hasOneRegion = /^[a-z0-9-]+$/.test(env.AWS_REGION ?? "") && !env.ANTHROPIC_SMALL_FAST_MODEL_AWS_REGION;
    return hasAddress || hasOneRegion ? undefined : "a Bedrock API key needs one region, in AWS_REGION";
  }
  if (bedrockLogin(env).signingKey && !env.AWS_PROFILE) return undefined;
  return 'the gateway must sign each call to Bedrock, and cannot use an AWS profile or role. Export the output of "aws configure export-credentials --format env", and unset AWS_PROFILE';
}

function bedrockLogin(env: NodeJS.ProcessEnv): UpstreamChoice {
  const {
    AWS_ACCESS_KEY_ID: accessKeyId,
    AWS_SECRET_ACCESS_KEY: secretAccessKey,
    AWS_SESSION_TOKEN: sessionToken,
  } = env;
  return {
    url: env.AWS_BEARER_TOKEN_BEDROCK && env.AWS_REGION ? bedrockAddress(env.AWS_REGION) : undefined,
    signingKey: accessKeyId && secretAccessKey ? { accessKeyId, secretAccessKey, sessionToken } : undefined,
  };
}
