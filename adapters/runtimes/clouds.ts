// A vendor's models are also sold by clouds, which are routed along with that vendor.
import { notGateway } from "../../ingest/edge/gateway/upstreams.js";
import type { Cloud, UpstreamChoice, VendorName } from "../../ingest/edge/gateway/vendor.js";
import { vendors } from "../vendors/list.js";
import type { Route } from "./declaration.js";

export interface CloudRoute extends Pick<Cloud, "variable" | "suffix"> {
  readonly name: VendorName;
  readonly upstream: UpstreamChoice;
}

export function cloudRoutes(
  routes: readonly Route[],
  env: NodeJS.ProcessEnv,
  gatewayPort: number,
  takesAnyAddress: boolean,
): CloudRoute[] {
  return vendors.flatMap(({ name, cloud }) => {
    const login = cloud && routes.includes(`/${cloud.alongWith}`) ? cloud.login(env, takesAnyAddress) : undefined;
    if (!cloud || !login) return [];
    const { variable, suffix } = cloud;
    const url = env[variable] ? notGateway(env[variable].trim(), gatewayPort) : login.url;
    return { name, variable, suffix, upstream: { ...login, url } };
  });
}
