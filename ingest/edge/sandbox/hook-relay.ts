// Connects hooks inside a sandbox to the edge. The home's own socket trusts every caller, so the sandbox gets a
// stand-in home whose socket forwards only hook payloads. That home holds no lease and no key.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, existsSync, mkdirSync, writeFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { join, relative } from "node:path";
import { fileURLToPath } from "node:url";
import * as z from "zod/mini";
import { readIfPresent } from "../../../infra/files.js";
import type { Home } from "../../../infra/home.js";
import { shortSocketPath } from "../../../infra/socket.js";
import { parsedJson } from "../../../proto/json.js";
import { hookFiles } from "../hooks/files.js";
import { forward } from "./forward.js";

export interface HookRelay {
  readonly home: Home;
  /** Where the stand-in home is made. */
  readonly folder: string;
  /** The installs that a client in this project runs. */
  readonly hookIds: readonly string[];
  readonly runSessionId: string;
}

const insideFallback = fileURLToPath(new URL("inside-fallback.js", import.meta.url));
const modePattern = /^(?:observe|control)(?:\?[\w=&]*)?$/;
const mostFallbacks = 32;
const payloadBytes = 64 * 1024 * 1024;

/** Starts the relay. The returned function closes it, and waits for running fallbacks to spool their payloads. */
export async function relayHooks({ home, folder, hookIds, runSessionId }: HookRelay): Promise<() => Promise<void>> {
  const ids = hookIds.filter((id) => existsSync(hookFiles(home, id).script));
  for (const id of ids) {
    const files = hookFiles({ root: folder }, id);
    mkdirSync(files.folder, { recursive: true });
    copyFileSync(hookFiles(home, id).script, files.script);
    copyFileSync(insideFallback, files.fallback);
    writeFileSync(files.lease, `authorization: Bearer ${id}\n`);
  }
  const fallbacks = new Set<Promise<unknown>>();

  function serve(request: IncomingMessage, response: ServerResponse): void {
    const { method, url = "", headers } = request;
    const id = ids.find((one) => headers.authorization === `Bearer ${one}`);
    if (method !== "POST" || id === undefined) return void response.writeHead(403).end();
    const files = hookFiles(home, id);
    if (url === "/fallback" && fallbacks.size < mostFallbacks) {
      const ran = runFallback(files.fallback, runSessionId, request, response).catch(() => response.destroy());
      fallbacks.add(ran);
      return void ran.finally(() => fallbacks.delete(ran));
    }
    if (!url.startsWith("/hooks/") || !modePattern.test(url.slice("/hooks/".length)))
      return void response.writeHead(403).end();
    forward(request, response, {
      socketPath: shortSocketPath(home.ingestSocket),
      headers: {
        authorization: / (Bearer \S+)/.exec(readIfPresent(files.lease)?.toString() ?? "")?.[1] ?? "",
        "ledger-delivery": deliveryOf(headers["ledger-delivery"]),
        "ledger-run": runSessionId,
      },
    });
  }

  const socket = join(folder, relative(home.root, home.ingestSocket));
  mkdirSync(join(socket, ".."), { recursive: true });
  const server = createServer(serve);
  server.maxConnections = 256;
  await once(server.listen(shortSocketPath(socket)), "listening");
  return async () => {
    server.close().closeAllConnections();
    await Promise.all(fallbacks);
  };
}

async function runFallback(
  fallback: string,
  runSessionId: string,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const given = parsedJson(decodeURIComponent(String(request.headers["ledger-arguments"])));
  const [mode = "", delivery, status = "", httpStatus = "", startedIn = ""] = z.array(z.string()).parse(given);
  if (!modePattern.test(mode)) throw new Error("no handler has this mode");
  const pieces: Buffer[] = [];
  let length = 0;
  for await (const piece of request) {
    length += piece.length;
    if (length > payloadBytes) throw new Error("the payload is too large");
    pieces.push(piece);
  }
  // The sender reached this relay, so a reply that never came (52) means that the edge is down (7).
  const args = [mode, deliveryOf(delivery), status === "52" ? "7" : status, httpStatus, startedIn, runSessionId];
  const env = { ...process.env, NODE_OPTIONS: undefined };
  const child = spawn(process.execPath, [fallback, ...args], { env, stdio: ["pipe", "pipe", "ignore"] });
  child.stdin.on("error", () => {}).end(Buffer.concat(pieces));
  child.stdout.on("data", (bytes) => response.write(bytes));
  await once(child, "close");
  response.end();
}

/** A delivery is identified by its handler's process id. Those repeat between sandboxes, so ours is put in front. */
function deliveryOf(handlerPid: unknown): string {
  return `${process.pid}${String(handlerPid).replace(/\D/g, "").slice(0, 7).padStart(7, "0")}`;
}
