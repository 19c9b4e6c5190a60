// Chooses a proxy for the HTTP client and the gateway. Node's own fetch ignores HTTPS_PROXY, which many companies need.
import { Agent, type Dispatcher, EnvHttpProxyAgent } from "undici";

const loopback = /^(?:localhost|127\.[\d.]+|\[::1\])$/;

export function isLoopback(url: string | URL): boolean {
  return loopback.test(new URL(url).hostname);
}

/** Chooses by HTTPS_PROXY, HTTP_PROXY and NO_PROXY, in either case. A proxy cannot reach our loopback, so that is direct. */
export function outbound(options: Agent.Options = {}): (url: string | URL) => Dispatcher {
  const direct = new Agent(options);
  let proxied: Dispatcher | undefined;
  return (url) => {
    if (isLoopback(url)) return direct;
    proxied ??= new EnvHttpProxyAgent(options);
    return proxied;
  };
}
