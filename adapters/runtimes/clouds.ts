// A vendor's models are also sold by clouds, whose routes come with the vendor's. A client keeps its cloud login.
import { notGateway, type UpstreamChoice } from "../../ingest/edge/gateway/upstreams.js";
import type { VendorName } from "../../ingest/edge/gateway/vendor.js";
import { bedrockAddress } from "../vendors/bedrock.js";
import { isOn } from "./clients/client.js";
import type { Route } from "./declaration.js";

type Env = NodeJS.ProcessEnv;

export interface CloudRoute {
  readonly name: VendorName;
  /** The variable that takes its address at the gateway, and what that address ends in. */
  readonly variable: string;
  readonly suffix?: string;
  readonly upstream: UpstreamChoice;
}

/** `isVertexSafe` says that the client is known to take an address for Gemini on Vertex AI, whatever its variables. */
export function cloudRoutes(
  routes: readonly Route[],
  env: Env,
  gatewayPort: number,
  isVertexSafe: boolean,
): CloudRoute[] {
  const route = (name: VendorName, variable: string, usual: UpstreamChoice = {}): CloudRoute => ({
    name,
    variable,
    upstream: { ...usual, url: env[variable] ? notGateway(env[variable].trim(), gatewayPort) : usual.url },
  });
  const hasClaude = routes.includes("/anthropic");
  // In its express mode Vertex AI takes the Gemini API's key, for which the client now holds the lease.
  const key = [env.GOOGLE_API_KEY, env.GEMINI_API_KEY]
    .map((one) => one?.trim())
    .find((one) => one && one !== env.LEDGER_LEASE);
  // Given an address but no key or project, Google's SDKs take it for a proxy, and leave the project out of their calls.
  const hasLogin = key || env.GOOGLE_VERTEX_BASE_URL || (env.GOOGLE_CLOUD_PROJECT && env.GOOGLE_CLOUD_LOCATION);
  return [
    ...(hasClaude && !bedrockProblem(env) ? [route("bedrock", "ANTHROPIC_BEDROCK_BASE_URL", bedrockLogin(env))] : []),
    ...(hasClaude ? [{ ...route("vertex-claude", "ANTHROPIC_VERTEX_BASE_URL"), suffix: "/v1" }] : []),
    ...(routes.includes("/gemini") && (hasLogin || isVertexSafe)
      ? [route("vertex-gemini", "GOOGLE_VERTEX_BASE_URL", { key })]
      : []),
  ];
}

/** Why calls to Bedrock cannot go through the gateway with these variables, if they cannot. */
export function bedrockProblem(env: Env): string | undefined {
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

function bedrockLogin(env: Env): UpstreamChoice {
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
