// A ledger whose gateway has a loopback upstream on every route.
import { readdirSync, readFileSync } from "node:fs";
import { type IncomingHttpHeaders, request } from "node:http";
import { join } from "node:path";
import { locateHome } from "../../infra/home.js";
import { askSocket } from "../../infra/socket.js";
import { bindLease } from "../../ingest/edge/gateway/binding.js";
import { leaseIdOf } from "../../ledger/state/tokens.js";
import { TestLedger } from "./ledger.js";
import type { Vendors } from "./vendors.js";

export const vendorKey = "made.up.Zq81LmX0pTr5Vw3NcY7bKd44";

const tools = [{ name: "lookup", function: { name: "lookup" }, functionDeclarations: [{ name: "lookup" }] }];

/** A path and a body for each API. */
export const apis = {
  chat: (stream: boolean) => ({
    path: "/openai/v1/chat/completions",
    body: { model: "gpt-4o", stream, stream_options: { include_usage: true }, tools },
  }),
  responses: (stream: boolean) => ({ path: "/openai/v1/responses", body: { model: "gpt-4o", stream, tools } }),
  anthropic: (stream: boolean) => ({
    path: "/anthropic/v1/messages?beta=true",
    body: { model: "claude-sonnet-4-5", stream, tools },
  }),
  gemini: (stream: boolean) => ({
    path: `/gemini/v1beta/models/gemini-2.5-flash:${stream ? "streamGenerateContent?alt=sse" : "generateContent"}`,
    body: { tools },
  }),
};

export interface Sent {
  path: string;
  body?: unknown;
  headers?: Record<string, string | undefined>;
  /** Gets each chunk as it comes, and a way to hang up. */
  onData?: (chunk: Buffer, hangUp: () => void) => void;
}

export interface Received {
  status: number;
  headers: IncomingHttpHeaders;
  bytes: Buffer;
  /** Whether the reply ended cleanly. */
  whole: boolean;
}

export class GatewayLedger extends TestLedger {
  token = "";

  async start(vendors: Vendors, gatewaySettings = "", otherSettings = ""): Promise<this> {
    const routes = ["openai", "anthropic", "gemini"].map(
      (name) => `  ${name}: { upstream: "${vendors.url}", key: "${vendorKey}" }\n`,
    );
    await this.configure(`gateway:\n${routes.join("")}${gatewaySettings}\n${otherSettings}`).up();
    this.token = await this.lease("bot", "gateway:llm,evidence:read");
    return this;
  }

  /** Sends a request exactly as given, and returns the reply's bytes as they came. */
  send({ path, body, headers, onData }: Sent, token = this.token): Promise<Received> {
    const given = Object.entries({ authorization: `Bearer ${token}`, ...headers }).filter(([, value]) => value);
    const options = { path, method: body ? "POST" : "GET", headers: Object.fromEntries(given), agent: false };
    return new Promise((resolve, reject) => {
      const outgoing = request(this.urls.gateway, options, (reply) => {
        const chunks: Buffer[] = [];
        reply.on("data", (chunk) => {
          chunks.push(chunk);
          onData?.(chunk, () => outgoing.destroy());
        });
        reply.on("error", () => {});
        reply.on("close", () => {
          const { statusCode: status = 0, headers, complete: whole } = reply;
          resolve({ status, headers, bytes: Buffer.concat(chunks), whole });
        });
      });
      outgoing.on("error", reject).end(typeof body === "string" || Buffer.isBuffer(body) ? body : JSON.stringify(body));
    });
  }

  /** Rows of a query, once the lease's events have receipts. */
  async settled(query: string, token = this.token): Promise<any[]> {
    const asked = { leaseId: leaseIdOf(token), timeoutMillis: 20_000 };
    await askSocket(locateHome(this.home).ingestSocket, "/gateway/settle", asked);
    const { body } = await this.call("/api/v1/sql", this.token, query, "text/plain");
    if (!body.rows) throw new Error(body.message);
    return body.rows;
  }

  async lastCall(token = this.token): Promise<any> {
    return (await this.settled("SELECT * FROM llm_calls ORDER BY first_log_index DESC LIMIT 1", token))[0];
  }

  bind(token: string, binding: object) {
    return bindLease(locateHome(this.home), { leaseId: leaseIdOf(token), sessionId: "run", upstreams: {}, ...binding });
  }

  /** The files of the home, but for its configuration, that hold this text. */
  filesHolding(text: string): string[] {
    return readdirSync(this.home, { recursive: true, encoding: "utf8" }).filter((name) => {
      try {
        return name !== "config.yaml" && readFileSync(join(this.home, name)).includes(text);
      } catch {
        // A folder, a socket, or a file that has just gone.
        return false;
      }
    });
  }
}
