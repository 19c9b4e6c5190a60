import { boundedName } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import { type Client, createClient } from "./client.js";
import { agentIdOf } from "./connect.js";
import { gatewayUrl, homeLease, isListening, modelPath } from "./gateway.js";
import { warn } from "./warn.js";

export interface WrapFetchOptions {
  /** Without a lease it names the agent. Under one it is only a claim. */
  readonly agentId?: string | undefined;
  /** A route of the gateway, such as `http://localhost:3210/openai`. Calls to that vendor's host go there. */
  readonly gatewayBaseUrl?: string | undefined;
  /** Sends model calls to the gateway whatever their host. */
  readonly forceBaseUrl?: boolean | undefined;
  /** The default is `LEDGER_LEASE`, else one that the home issues. */
  readonly lease?: string | undefined;
  readonly session?: string | undefined;
}

type Fetch = typeof globalThis.fetch;
type Call = Parameters<Fetch>;

/** A `fetch` whose model calls go through the gateway, which observes them. It reports any other request itself. */
export function wrapFetch(fetch: Fetch, options: WrapFetchOptions = {}): Fetch {
  const { agentId, gatewayBaseUrl = "", forceBaseUrl = false, session } = options;
  const given = (options.lease ?? process.env.LEDGER_LEASE)?.trim() || undefined;
  const base = /^https?:/i.test(gatewayBaseUrl) && URL.canParse(gatewayBaseUrl) ? new URL(gatewayBaseUrl) : undefined;
  if (gatewayBaseUrl && !base)
    warn({ code: "usage", message: "gatewayBaseUrl is not a URL. Write it like http://localhost:3210/openai." });
  const client = createClient({ agentId, session, lease: given, adapter: "wrap-fetch" });

  return async (...call) => {
    const [input, init] = call;
    const request = typeof input === "object" && input !== null && "url" in input ? input : undefined;
    const address = String(request?.url ?? input);
    if (!URL.canParse(address)) return fetch(...call);
    const url = new URL(address);
    const headers = new Headers(init?.headers ?? request?.headers);
    const routed = base && gatewayUrl(url, base, forceBaseUrl);
    // A call that carries a lease is already on its way to a gateway, and must not be counted twice.
    if (!routed)
      return /evl_[\w-]{43}/.test(`${url} ${[...headers]}`) ? fetch(...call) : report(client, fetch, url, call);

    const lease = given ?? (await homeLease(agentIdOf(agentId), routed));
    // A lease may carry limits, so only an agent with none goes round a gateway that is down.
    if (!lease && routed !== url && !(await isListening(routed))) {
      warn({ code: "gateway_down", message: `nothing answers at ${base.origin}, so model calls go direct.` });
      return report(client, fetch, url, call);
    }
    if (lease) headers.set("x-ledger-lease", lease);
    if (session) headers.set("x-ledger-session", session.toWellFormed().replace(/[^ -~]/gu, encodeURIComponent));
    return fetch(request ? new Request(routed, request) : routed.href, { ...init, headers });
  };
}

/** The action ends with the reply's headers. Its body is the agent's, and is left unread. */
async function report(client: Client, fetch: Fetch, url: URL, call: Call): Promise<Response> {
  const [input, init] = call;
  const method = (init?.method ?? (input instanceof Request ? input.method : "GET")).toUpperCase();
  const body = typeof init?.body === "string" || init?.body instanceof Uint8Array ? init.body : undefined;
  const isModelCall = method === "POST" && modelPath.test(url.pathname);
  const llm = isModelCall
    ? { model: /\/models\/([\w.-]{1,200}):/.exec(url.pathname)?.[1] ?? modelIn(body) }
    : undefined;
  const name = llm?.model ?? `${method} ${url.host}`;
  const action = client.start({ kind: llm ? "llm" : "network", name, llm, input: { method, url: url.href, body } });
  try {
    const response = await fetch(...call);
    const { status } = response;
    const details = { llm: llm && { ...llm, httpStatus: status } };
    action.finish(
      status < 400 ? "completed" : "failed",
      status < 400 ? details : { ...details, cause: `http_${status}` },
    );
    return response;
  } catch (error) {
    action.fail(error);
    throw error;
  }
}

function modelIn(body: string | Uint8Array | undefined): string | undefined {
  try {
    const request: unknown = JSON.parse(Buffer.from(body ?? "").toString());
    return isObject(request) && typeof request.model === "string" ? boundedName(request.model) : undefined;
  } catch {
    return undefined;
  }
}
