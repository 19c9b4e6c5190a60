// Where each vendor's calls go, and with which key. A key goes only to the address that it came with.
import type { IncomingHttpHeaders } from "node:http";
import { type Config, vendorSettings } from "../../../infra/config.js";
import { isLease } from "../../../ledger/state/tokens.js";
import { LedgerError } from "../../../proto/errors.js";
import type { UpstreamChoice, Vendor } from "./vendor.js";

export interface Upstream extends UpstreamChoice {
  readonly url: string;
  readonly origin: string;
  /** With no closing slash. */
  readonly path: string;
}

/** A vendor's address and key in these variables. A lease, and the gateway's own address, are ignored. */
export function upstreamIn(env: NodeJS.ProcessEnv, vendor: Vendor, gatewayPort: number): UpstreamChoice {
  const source = vendor.sources.find(({ key }) => env[key]?.trim()) ?? vendor.sources.find(({ url }) => env[url]);
  const [key, url] = [source && env[source.key]?.trim(), source && env[source.url]?.trim()];
  if (key && isLease(key)) return {};
  const own = notGateway(url, gatewayPort);
  return { url: own, key: key || undefined, bearer: source?.bearer, isExact: own !== undefined };
}

export function notGateway(url: string | undefined, gatewayPort: number): string | undefined {
  const port = /^\w+:\/\/(?:localhost|127\.0\.0\.1|\[::1\]):(\d+)/.exec(url ?? "")?.[1];
  return (Number(port) !== gatewayPort && url) || undefined;
}

/** The upstream for calls that are not part of a wrapped run: from config.yaml, or else the service's environment. */
export function configuredUpstream(
  vendor: Vendor,
  settings: Config["gateway"],
  env: NodeJS.ProcessEnv,
  gatewayPort: number,
): UpstreamChoice {
  const { upstream, key, keyVariable } = vendorSettings(settings, vendor.name);
  const found = upstreamIn(env, vendor, gatewayPort);
  if (key || keyVariable) return { url: upstream, key: key ?? (env[keyVariable ?? ""]?.trim() || undefined) };
  if (!upstream) return found;
  return found.url && originOf(found.url) !== originOf(upstream)
    ? { url: upstream }
    : { ...found, url: upstream, isExact: false };
}

/** Combines the two choices. What a wrapped run brought takes precedence over what the service was configured with. */
export function resolveUpstream(vendor: Vendor, configured: UpstreamChoice, bound: UpstreamChoice = {}): Upstream {
  const usual = configured.url ?? vendor.defaultUpstream;
  const url = bound.url ?? usual;
  const origin = originOf(url);
  if (!origin) {
    const problem = `the upstream for /${vendor.name} is not a plain http or https URL`;
    throw new LedgerError("usage", `${problem}. Write it like ${vendor.defaultUpstream}, with no login or query.`);
  }
  const { key, bearer } = bound.key || origin !== originOf(usual) ? bound : configured;
  const { isExact } = bound.url ? bound : configured;
  return {
    url,
    origin,
    path: new URL(url).pathname.replace(/\/+$/, ""),
    key,
    bearer,
    isExact,
    signingKey: bound.signingKey,
  };
}

/** Unless the user named an address, a request goes to whichever of the vendor's own it is meant for. */
export function upstreamFor(vendor: Vendor, upstream: Upstream, path: string, headers: IncomingHttpHeaders): Upstream {
  const isVendors = upstream.url === vendor.defaultUpstream;
  const url = isVendors ? vendor.addressFor?.(path, headers) : undefined;
  if (!url) return upstream;
  // A key serves every region of its cloud, and no other service of the vendor's.
  const domainOf = (address: string): string => new URL(address).hostname.split(".").slice(-2).join(".");
  const key = domainOf(url) === domainOf(upstream.url) ? upstream.key : undefined;
  return resolveUpstream(vendor, {}, { ...upstream, url, key, isExact: true });
}

function originOf(url: string): string | undefined {
  if (!URL.canParse(url)) return undefined;
  const { protocol, origin, username, password, search } = new URL(url);
  return /^https?:$/.test(protocol) && !username && !password && !search ? origin : undefined;
}
