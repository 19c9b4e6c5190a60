// Which of an agent's requests go to the gateway, and under which lease.
import { connect } from "node:net";
import { locateHome } from "../../infra/home.js";
import { askSocket } from "../../infra/socket.js";
import { directVendors } from "../vendors/list.js";
import { timeoutMillis } from "./link.js";

export const modelPath = /\/(chat\/completions|v1\/(completions|responses|embeddings|messages))$|\/models\/[^/]+:\w+$/;

const hostOfRoute = new Map(directVendors.map(({ name, defaultUpstream }) => [name, new URL(defaultUpstream).host]));

/**
 * Where a request goes through the gateway, or nothing if it is not for the gateway. Even `force` takes only
 * model calls, because the gateway would hand any other service's credentials to the vendor.
 */
export function gatewayUrl(url: URL, base: URL, force: boolean): URL | undefined {
  if (url.origin === base.origin) return url;
  const route = base.pathname.replace(/(\/v1)?\/*$/, "");
  const isVendor = url.host === hostOfRoute.get(route.split("/").at(-1) ?? "");
  if (!isVendor && !(force && modelPath.test(url.pathname))) return undefined;
  return new URL(base.origin + route + url.pathname + url.search);
}

type Issued = { readonly token: string; readonly expiresAt: number } | undefined;

const leases = new Map<string, Promise<Issued>>();

/** A lease from the home, for its own gateway only. It gives nothing if the ledger is down or the gateway another's. */
export async function homeLease(agent: string, gateway: URL): Promise<string | undefined> {
  const key = `${agent} ${gateway.origin}`;
  const lease = Promise.resolve(leases.get(key)).then((held) =>
    held && held.expiresAt > Date.now() + 60_000 ? held : issue(agent, gateway).catch(() => undefined),
  );
  leases.set(key, lease);
  return (await lease)?.token;
}

async function issue(agent: string, gateway: URL): Promise<Issued> {
  const { supervisorSocket, ingestSocket } = locateHome();
  const { urls } = await askSocket<{ urls: { gateway: string } }>(
    supervisorSocket,
    "/status",
    undefined,
    timeoutMillis,
  );
  const isOwn = ["localhost", "127.0.0.1"].includes(gateway.hostname) && new URL(urls.gateway).port === gateway.port;
  // The reply waits for the lease's receipt, and without it the model call would be refused.
  return isOwn ? askSocket(ingestSocket, `/producers/${agent}/gateway-lease`, {}) : undefined;
}

export function isListening({ hostname, port, protocol }: URL): Promise<boolean> {
  return new Promise((resolve) => {
    const host = hostname.replace(/^\[|\]$/g, "");
    const socket = connect({ host, port: Number(port || (protocol === "https:" ? 443 : 80)), timeout: timeoutMillis });
    const answer = (listening: boolean) => (): void => {
      socket.destroy();
      resolve(listening);
    };
    socket.on("connect", answer(true)).on("error", answer(false)).on("timeout", answer(false));
  });
}
