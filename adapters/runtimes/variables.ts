// The variables that send a runtime's model calls through the gateway, and those of the shell that they replace.
import { upstreamIn } from "../../ingest/edge/gateway/upstreams.js";
import type { UpstreamChoice, Vendor } from "../../ingest/edge/gateway/vendor.js";
import { vendors } from "../vendors/list.js";
import type { Adapter, Route } from "./declaration.js";

type Env = NodeJS.ProcessEnv;
/** A variable that is `undefined` is to be unset. */
export type Variables = Record<string, string | undefined>;

export interface Routing {
  readonly adapter: Adapter;
  readonly routes: readonly Route[];
  readonly model: string | null;
  /** The gateway's address, with or without a lease in it. */
  readonly gateway: string;
  readonly lease: string;
  /** The routes on which the lease stands in for a key. On the others, a client keeps whatever login it has. */
  readonly keyed: readonly Route[];
  readonly interactive: boolean;
}

export function vendorsOf(routes: readonly Route[]): [Route, Vendor][] {
  return routes.flatMap((route) =>
    vendors.filter(({ name }) => `/${name}` === route).map((vendor): [Route, Vendor] => [route, vendor]),
  );
}

export function routingVariables(routing: Routing, shell: Env): Variables {
  const { adapter, routes, keyed, gateway, lease, model, interactive } = routing;
  // With nothing routed, only the choice of a model is left: unsetting a key would leave the client with none.
  const isUnrouted = routes.length === 0 && adapter.routes.length > 0;
  const applies = (template: string): boolean =>
    isUnrouted ? /^[^{]*\{model\}[^{]*$/.test(template) : keyed.length > 0 || template !== "{lease}";
  const templates = Object.assign(
    {},
    ...vendorsOf(routes).map(([route, vendor]) => routeTemplates(vendor, shell, keyed.includes(route))),
    ...[adapter.variables, interactive ? adapter.terminalVariables : {}].map((own) =>
      Object.fromEntries(Object.entries(own).filter(([, template]) => applies(template))),
    ),
  );
  const values: Record<string, string | null> = { gateway, lease, model };
  return Object.fromEntries(
    Object.entries<string>(templates)
      .filter(([, template]) => model !== null || !template.includes("{model}"))
      .map(([name, template]) => [name, template.replace(/\{(\w+)\}/g, (_, key) => values[key] ?? "") || undefined]),
  );
}

export function variableNames(adapter: Adapter): string[] {
  const usual = vendorsOf(adapter.routes).map(([, vendor]) => routeTemplates(vendor, {}, true));
  return Object.keys(Object.assign({}, ...usual, adapter.variables, adapter.terminalVariables));
}

/** The key and the address that the runtime would have used unwrapped. */
export function shellUpstream(adapter: Adapter, vendor: Vendor, shell: Env, gatewayPort: number): UpstreamChoice {
  const [{ key, url } = { key: "", url: "" }] = vendor.sources;
  const shellValue = (templates: Record<string, string>, start: string): string | undefined =>
    Object.entries(templates)
      .map(([name, template]) => (template.startsWith(start) ? shell[name] : undefined))
      .find(Boolean);
  const address = `{gateway}/${vendor.name}`;
  const known = {
    [url]: shellValue(adapter.variables, address) || shellValue(routeTemplates(vendor, {}, false), address),
    // Only with one route is it clear whose key an adapter's own variable holds.
    [key]: (adapter.routes.length === 1 && shellValue(adapter.variables, "{lease}")) || shell[key],
  };
  return upstreamIn({ ...shell, ...known }, vendor, gatewayPort);
}

/** Follows the variables that the shell uses for the vendor: Azure's clients refuse to start beside OpenAI's. */
function routeTemplates({ name, sources }: Vendor, shell: Env, isKeyed: boolean): Record<string, string> {
  const source = sources.find(({ key }) => shell[key]) ?? sources.find(({ url }) => shell[url]) ?? sources[0];
  if (!source) return {};
  const address = `{gateway}/${name}${source.suffix ?? ""}`;
  const urls = { [source.url]: address, ...(source.urlAlias && { [source.urlAlias]: address }) };
  const keys = sources.filter((one) => one === source || (one.url === source.url && shell[one.key]));
  return { ...urls, ...(isKeyed && Object.fromEntries(keys.map(({ key }) => [key, "{lease}"]))) };
}
