import { domainToASCII } from "node:url";
import { httpRequest } from "../../infra/http-client.js";
import { hasCode, LedgerError } from "../../proto/errors.js";
import { fitsStars } from "../../proto/wildcards.js";
import type { NetworkRule } from "./adapter.js";
import type { Ending } from "./run-recorder.js";

export const maxReplyBytes = 16 * 1024 * 1024;

const defaultPorts: Record<string, string> = { "http:": "80", "https:": "443" };

/** The first rule for a URL's host. Only HTTP and HTTPS match any. */
export function ruleFor(rules: readonly NetworkRule[], url: URL): NetworkRule | undefined {
  const defaultPort = defaultPorts[url.protocol];
  if (defaultPort === undefined) return undefined;
  const hostname = url.hostname.replace(/\.$/, "");
  return rules.find((rule) => {
    const { host, port } = patternOf(rule);
    return fitsStars(hostname, host) && (port === undefined || port === Number(url.port || defaultPort));
  });
}

/** A rule's host as a URL would spell it. It throws for one that could never match, since such a deny would not hold. */
export function patternOf(rule: NetworkRule): { host: string; port: number | undefined } {
  const parts = /^(?:\*|(\*\.)?(\[[\da-f:.]+\]|[^\s/\\:@?#*]+?)\.?)(?::(\d+))?$/i.exec(rule.host?.trim() ?? "");
  const [, wildcard = "", name, port] = parts ?? [];
  const ascii = name === undefined ? "*" : domainToASCII(name);
  if (parts && ascii !== "") return { host: wildcard + ascii, port: port === undefined ? undefined : Number(port) };
  const remedy = "Write it like example.com, *.example.com or *, with an optional port";
  throw new LedgerError("usage", `the network rule's host ${JSON.stringify(rule.host)} is not a host. ${remedy}.`);
}

export function httpUrl(text: string, what: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url && url.protocol in defaultPorts) return url;
  throw new LedgerError("usage", `${what} is not an HTTP URL. Start it with http:// or https://.`);
}

/** Sends one request and reads its reply. A redirect is not followed, since it would get past the rules. */
export async function exchange(
  url: URL,
  { signal, ...init }: RequestInit & { readonly signal: AbortSignal },
): Promise<{ status: number; body: string }> {
  // A Request turns every kind of body that fetch takes into bytes, with its content type.
  const request = new Request(url, init);
  const { "accept-encoding": _, ...headers } = Object.fromEntries(request.headers);
  const body = request.body ? new Uint8Array(await request.arrayBuffer()) : undefined;
  try {
    const reply = await httpRequest(url, { method: request.method, headers, body, signal, maxReplyBytes });
    return { status: reply.status, body: new TextDecoder().decode(reply.body) };
  } catch (error) {
    signal.throwIfAborted();
    if (hasCode(error, "too_large"))
      throw new LedgerError("too_large", `the reply of ${url.origin} is over ${maxReplyBytes} bytes. Ask for less.`);
    throw new LedgerError("agent_unreachable", `${url.origin} did not answer. Check that it is running.`, {
      cause: error,
    });
  }
}

export function isSuccess(status: number): boolean {
  return status >= 200 && status < 300;
}

export function endingOfReply({ status }: { readonly status: number }): Ending {
  return isSuccess(status) ? {} : { phase: "failed", cause: `http_${status}` };
}

/** The status of a GET, or 0 if there is no answer within five seconds. */
export function probe(url: URL, headers: HeadersInit): Promise<number> {
  return exchange(url, { headers, signal: AbortSignal.timeout(5000) }).then(
    ({ status }) => status,
    () => 0,
  );
}

/** JSON text as its value, and any other text as it is. */
export function parsedOrText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
