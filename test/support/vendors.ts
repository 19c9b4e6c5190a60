// A scripted model on loopback. It speaks OpenAI's chat and responses APIs, Anthropic's and Gemini's, streamed
// or not, under any path prefix. Its turn follows from the request's own history, so a retry is safe.
import { once } from "node:events";
import { createServer, type IncomingHttpHeaders, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { anthropic } from "./dialects/anthropic.js";
import { chat } from "./dialects/chat.js";
import type { Dialect, Seen, ToolCall, Usage } from "./dialects/dialect.js";
import { gemini } from "./dialects/gemini.js";
import { responses } from "./dialects/responses.js";

/** `shell` stands for the client's own shell tool. Ids default to `call_mock001`, `toolu_mock001`, `gcall_mock001`… */
export type ScriptedCall = { id?: string | null } & ({ shell: string } | { name: string; input?: unknown });

export interface Script {
  /** The tool calls of each turn, made only if the request offers tools. The calls of one turn are parallel. */
  turns?: ScriptedCall[][];
  /** What the model says once it has no more calls to make. The default is "MOCK_DONE". */
  final?: string;
  /** A conversation whose user text has one of these markers, such as a subagent's, follows that script. */
  agents?: Record<string, Script>;
  /** The default is 10 in and 5 out. `null` reports none. */
  usage?: Partial<Usage> | null;
}

export interface VendorRequest extends Partial<Seen> {
  method: string;
  url: string;
  headers: IncomingHttpHeaders;
  /** The key that came with it, wherever it was. */
  key: string | undefined;
  bytes: Buffer;
  body: any;
  api: Dialect["name"] | undefined;
}

export interface Reply {
  type: string;
  /** One JSON document, or a stream's events. */
  pieces: string[];
}

export interface Vendors {
  /** The origin. OpenAI's clients want `${url}/v1`. */
  readonly url: string;
  /** Every request so far, oldest first. */
  readonly requests: VendorRequest[];
  script: Script;
  /** Takes over the sending, to break or bend a reply. */
  send?: (response: ServerResponse, reply: Reply, request: VendorRequest) => unknown;
  close(): Promise<void>;
}

export const dialects = { chat, responses, anthropic, gemini };

export async function startVendors(script: Script = {}): Promise<Vendors> {
  const server = createServer(async (incoming, response) => {
    try {
      const { method = "", url = "", headers } = incoming;
      const bytes = await buffer(incoming);
      const { pathname, searchParams } = new URL(url, "http://vendor");
      const dialect = Object.values(dialects).find(({ path }) => method === "POST" && path.test(pathname));
      const body = dialect && JSON.parse(bytes.toString());
      const given = headers["x-api-key"] ?? headers["x-goog-api-key"] ?? headers["api-key"] ?? searchParams.get("key");
      const key = given?.toString() ?? headers.authorization?.replace(/^Bearer /, "");
      const seen = dialect?.read(body);
      const request = { method, url, headers, key, bytes, body, api: dialect?.name, ...seen };
      const serial = vendors.requests.push(request);
      if (dialect && seen) {
        const model = body.model ?? /models\/([^:]+)/.exec(pathname)?.[1] ?? "mock-model";
        const turn = { model, serial, ...nextTurn(vendors.script, seen, dialect), ...modelChoice(body) };
        const reply =
          body.stream || pathname.endsWith(":streamGenerateContent")
            ? { type: "text/event-stream", pieces: dialect.stream(turn, body) }
            : { type: "application/json", pieces: [JSON.stringify(dialect.whole(turn))] };
        await (vendors.send ?? sendReply)(response, reply, request);
      } else if (/count_?tokens$/i.test(pathname)) sendJson(response, 200, { input_tokens: 10, totalTokens: 10 });
      else sendJson(response, 404, { error: { message: "not mocked" } });
    } catch (error) {
      if (!response.headersSent) sendJson(response, 400, { error: { message: String(error) } });
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const vendors: Vendors = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    requests: [],
    script,
    async close() {
      server.closeAllConnections();
      await new Promise((closed) => server.close(closed));
    },
  };
  return vendors;
}

export function sendReply(response: ServerResponse, { type, pieces }: Reply): void {
  response.writeHead(200, { "content-type": type });
  for (const piece of pieces.slice(0, -1)) response.write(piece);
  response.end(pieces.at(-1));
}

export function sendJson(response: ServerResponse, status: number, body: unknown, headers = {}): void {
  response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(body));
}

/** Gemini CLI first asks a small model, in JSON, which model to use. */
function modelChoice({ generationConfig }: any) {
  const text = '{"complexity_reasoning":"","complexity_score":99,"reasoning":"","model_choice":"pro"}';
  return /complexity_score|model_choice/.test(JSON.stringify(generationConfig ?? "")) && { text };
}

function nextTurn(root: Script, seen: Seen, dialect: Dialect) {
  const usage = root.usage === null ? null : { input: 10, output: 5, cached: 0, ...root.usage };
  const marked = Object.entries(root.agents ?? {}).find(([marker]) => seen.userText.includes(marker));
  const { turns = [], final = "MOCK_DONE" } = marked?.[1] ?? root;
  let made = 0;
  for (const turn of seen.tools.length > 0 ? turns : []) {
    if (made >= seen.callsMade) {
      const calls = turn.map(
        (call, place): ToolCall => ({
          id: `${dialect.idPrefix}${marked ? "sub" : ""}${String(made + place + 1).padStart(3, "0")}`,
          ...("id" in call && { id: call.id }),
          ...("shell" in call ? dialect.shell(call.shell, seen.tools) : { name: call.name, input: call.input ?? {} }),
        }),
      );
      return { text: "", calls, usage };
    }
    made += turn.length;
  }
  return { text: final, calls: [], usage };
}
