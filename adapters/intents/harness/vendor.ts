import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { isObject } from "../../../proto/fields.js";
import { newId } from "../../../proto/ids.js";
import type { Fields } from "../capabilities/capability.js";
import { jsonIn } from "../vendor-http.js";

export interface VendorRequest {
  readonly method: string;
  readonly path: string;
  /** From the address, or from a form. */
  readonly query: URLSearchParams;
  readonly headers: IncomingHttpHeaders;
  readonly body: Fields;
}

export interface VendorReply {
  /** The default is 200. */
  readonly status?: number;
  readonly headers?: Record<string, string>;
  readonly body?: unknown;
}

/** A vendor's API, as two functions over its own state. */
export interface VendorApi {
  /** Whether the request asks for an effect. The default is any but a GET. */
  writes?(request: VendorRequest): boolean;
  /** Acts. A write that is answered below 400, and not with `ok: false`, counts as one effect. */
  answer(request: VendorRequest): VendorReply;
}

/** What goes wrong with the reply after the vendor has acted; or a reply in place of acting, unless `acts`. */
export type Fault = "cut" | "hang" | "garble" | (VendorReply & { readonly acts?: boolean });

export interface SimulatedVendor {
  readonly url: string;
  /** The one credential that it takes, in any header. */
  readonly token: string;
  readonly requests: readonly VendorRequest[];
  readonly effects: number;
  /** Makes one write go wrong: the next, or the one after `skip` sound ones. With `on`, a read. */
  inject(fault: Fault, when?: { readonly skip?: number; readonly on?: "read" | "write" }): void;
  close(): Promise<void>;
}

/** Serves a vendor's API on loopback, counting its effects and injecting faults. */
export async function simulateVendor(api: VendorApi): Promise<SimulatedVendor> {
  const token = newId("secret");
  const requests: VendorRequest[] = [];
  const faults: Record<"read" | "write", (Fault | undefined)[]> = { read: [], write: [] };
  let effects = 0;

  function serve(request: VendorRequest, response: ServerResponse): void {
    requests.push(request);
    if (!Object.values(request.headers).some((value) => value?.includes(token))) {
      send(response, { status: 401, body: { message: "Bad credentials" } });
      return;
    }
    const writes = api.writes?.(request) ?? request.method !== "GET";
    const fault = faults[writes ? "write" : "read"].shift();
    const reply = typeof fault === "object" && !fault.acts ? undefined : api.answer(request);
    if (writes && reply && (reply.status ?? 200) < 400 && !(isObject(reply.body) && reply.body.ok === false))
      effects += 1;
    if (fault === "cut") response.destroy();
    else if (fault === "garble") response.end("<html>");
    else if (fault !== "hang") send(response, fault ?? reply ?? {});
  }

  const server = createServer(async (incoming, response) => {
    const { method = "", headers } = incoming;
    const { pathname: path, search } = new URL(incoming.url ?? "", "http://vendor");
    const sent = await text(incoming).catch(() => "");
    const query = new URLSearchParams(headers["content-type"]?.includes("form-urlencoded") ? sent : search);
    const body = jsonIn(sent);
    serve({ method, path, query, headers, body: isObject(body) ? body : {} }, response);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const address = server.address();
  return {
    url: `http://127.0.0.1:${isObject(address) ? address.port : 0}`,
    token,
    requests,
    get effects() {
      return effects;
    },
    inject: (fault, { skip = 0, on = "write" } = {}) => void faults[on].push(...Array(skip).fill(undefined), fault),
    async close() {
      server.closeAllConnections();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}

function send(response: ServerResponse, { status = 200, headers, body }: VendorReply): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body ?? {}));
}
