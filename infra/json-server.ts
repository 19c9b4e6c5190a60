import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type Server, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { LedgerError } from "../proto/errors.js";
import { refused } from "../proto/receipt.js";
import { shortSocketPath } from "./socket.js";

/** Handlers by path. Their callers are this program's own commands, through `askSocket`. */
export type JsonRoutes = Record<string, (body: never, hungUp: AbortSignal) => unknown>;

/** A handler's answer that is JSON already, in pieces, because it is too large to hold twice. */
export class EncodedJson {
  readonly pieces: readonly (string | Uint8Array)[];

  constructor(pieces: readonly (string | Uint8Array)[]) {
    this.pieces = pieces;
  }
}

/** Serves JSON on a Unix socket. The caller holds the lock that makes the socket's path its own. */
export async function serveJson(socket: string, routes: JsonRoutes): Promise<Server> {
  const server = createServer(async (request, response) => {
    try {
      const route = routes[request.url ?? ""];
      if (!route)
        throw new LedgerError(
          "not_found",
          'the running ledger is another version. Run "ledger down", then "ledger up".',
        );
      const hungUp = closing(response);
      const answer = await route(JSON.parse((await text(request)) || "null") as never, hungUp);
      if (!(answer instanceof EncodedJson)) return void response.end(JSON.stringify(answer ?? {}));
      for (const piece of answer.pieces) response.write(piece);
      response.end();
    } catch (error) {
      const refusal = refused(error);
      response.writeHead(refusal.status).end(JSON.stringify(refusal));
    }
  });
  rmSync(socket, { force: true });
  await once(server.listen(shortSocketPath(socket)), "listening");
  return server;
}

/** Aborts once nobody waits for this response. */
export function closing(response: ServerResponse): AbortSignal {
  const closed = new AbortController();
  if (response.destroyed) closed.abort();
  response.once("close", () => closed.abort());
  return closed.signal;
}
