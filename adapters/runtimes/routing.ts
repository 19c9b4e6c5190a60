// How one run's model calls reach the gateway, or why they cannot.
import { basename } from "node:path";
import type { Binding } from "../../ingest/edge/gateway/binding.js";
import type { VendorName } from "../../ingest/edge/gateway/vendor.js";
import type { Launch } from "./child/child.js";
import type { Choice } from "./choice.js";
import { claudeCodeSetup } from "./clients/claude-code.js";
import type { ClientSetup, Situation } from "./clients/client.js";
import { codexSetup } from "./clients/codex.js";
import { geminiCliSetup } from "./clients/gemini-cli.js";
import { cloudRoutes } from "./clouds.js";
import { routingVariables, shellUpstream, type Variables, vendorsOf } from "./variables.js";

const clients = [
  { program: "claude", hook: "claude-code", route: "/anthropic", setup: claudeCodeSetup },
  { program: "gemini", hook: "gemini-cli", route: "/gemini", setup: geminiCliSetup },
  { program: "codex", hook: "codex", route: "/openai", setup: codexSetup },
] as const;

export interface RoutingWanted extends Choice, Situation {
  readonly gatewayPort: number;
  /** The vendor's address for this run, on every route. */
  readonly upstream: string | undefined;
}

/** What is known once the gateway has the run. */
export interface Bound {
  readonly gateway: string;
  readonly lease: string;
  /** Whether the lease is to stand in for a vendor's key. */
  isKeyed(vendor: VendorName): boolean;
  readonly interactive: boolean;
}

export interface RunRouting extends Pick<ClientSetup, "unroutable" | "notice"> {
  readonly upstreams: Binding["upstreams"];
  /** The shell's keys that the gateway holds in the agent's place. */
  readonly keys: readonly string[];
  launch(bound: Bound): { readonly command: Launch["command"]; readonly variables: Variables };
}

export function routingOf(wanted: RoutingWanted): RunRouting {
  const { adapter, shell, command, gatewayPort, upstream } = wanted;
  const client =
    clients.find(({ hook }) => hook === adapter.hook) ??
    clients.find(({ program }) => program === basename(command[0]));
  const setup: ClientSetup = client && wanted.routes.includes(client.route) ? client.setup(wanted) : {};
  const { unroutable, notice, byArguments } = setup;
  const routes = unroutable || byArguments ? [] : wanted.routes;
  const vendors = vendorsOf(routes).map(([route, vendor]) => ({
    route,
    name: vendor.name,
    upstream: shellUpstream(adapter, vendor, shell, gatewayPort),
  }));
  const clouds = cloudRoutes(
    routes,
    setup.env ?? shell,
    gatewayPort,
    upstream !== undefined || client?.program === "gemini",
  );
  const all = [...vendors, ...clouds, ...(byArguments ? [{ name: "openai", upstream: byArguments.upstream }] : [])];
  const named = upstream === undefined ? {} : { url: upstream, isExact: false };

  return {
    unroutable,
    notice,
    upstreams: Object.fromEntries(all.map(({ name, upstream: found }) => [name, { ...found, ...named }])),
    keys: vendors.flatMap(({ upstream: { key } }) => key ?? []),
    launch({ gateway: bareGateway, lease, isKeyed, interactive }) {
      // With the lease in its address too, a client that has a key of its own, as from a .env file, is still served.
      const gateway = `${bareGateway}/${lease}`;
      const keyed = vendors.filter(({ name }) => isKeyed(name)).map(({ route }) => route);
      return {
        command: byArguments?.command(`${bareGateway}/openai/v1`) ?? command,
        variables: {
          ...Object.fromEntries(
            clouds.map(({ name, variable, suffix = "" }) => [variable, `${gateway}/${name}${suffix}`]),
          ),
          ...routingVariables({ ...wanted, routes, gateway, lease, keyed, interactive }, shell),
          ...byArguments?.variables(lease),
        },
      };
    },
  };
}
