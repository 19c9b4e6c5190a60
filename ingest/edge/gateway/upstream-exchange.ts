import type { IncomingHttpHeaders, ServerResponse } from "node:http";
import type { Dispatcher } from "undici";
import { LedgerError } from "../../../proto/errors.js";
import { isObject } from "../../../proto/fields.js";
import type { ReadReply, ReplyCopy } from "./reply-copy.js";
import { endToEnd } from "./target.js";

/** How an exchange with the upstream went. */
export interface Relayed {
  readonly status?: number | undefined;
  /** The exchange is over for the client, but our copy of a large or compressed reply may take longer to read. */
  readonly reply?: Promise<ReadReply> | undefined;
  readonly firstByteMs?: number | undefined;
  readonly durationMs: number;
  /** Why it ended early. */
  readonly broken?: "client_closed" | "upstream_cut" | "upstream_unreachable" | undefined;
}

/** Sends a request on, and passes the reply back as it comes. It follows no redirect, and never rejects. */
export function relay(
  dispatcher: Dispatcher,
  request: Dispatcher.DispatchOptions,
  response: ServerResponse,
  startCopy?: (headers: IncomingHttpHeaders) => ReplyCopy,
): Promise<Relayed> {
  return new Promise((resolve) => {
    const start = performance.now();
    let upstream: Dispatcher.DispatchController | undefined;
    let head: { status: number; copy: ReplyCopy | undefined; isFramed: boolean } | undefined;
    let firstByteMs: number | undefined;
    let copying: Promise<void> | undefined;
    let isOver = false;
    const finish = (broken?: Relayed["broken"], reply = head?.copy?.end()): void => {
      isOver = true;
      resolve({ status: head?.status, reply, firstByteMs, durationMs: performance.now() - start, broken });
    };
    const abort = (): void => upstream?.abort(new Error("the client hung up"));
    const hangUp = (): void => {
      if (isOver) return;
      finish("client_closed");
      abort();
    };
    // What was written still goes out, and then the client sees an error, never a clean end.
    const cut = (reply?: Promise<ReadReply>): void => {
      response.flushHeaders();
      response.socket?.destroySoon();
      finish("upstream_cut", reply);
    };
    const complete = (reply?: Promise<ReadReply>): void => {
      response.end();
      finish(undefined, reply);
    };
    // The upstream waits for both the client and our copy.
    const resume = (): void => {
      if (!isOver && !copying && !response.writableNeedDrain) upstream?.resume();
    };

    if (response.destroyed) return finish("client_closed");
    response.on("close", hangUp).on("drain", resume);
    dispatcher.dispatch(request, {
      onRequestStart(controller) {
        upstream = controller;
        if (isOver) abort();
      },
      onResponseStart(_, status, headers: IncomingHttpHeaders) {
        if (status < 200) return;
        const isFramed = "content-length" in headers || "transfer-encoding" in headers;
        response.writeHead(status, endToEnd(headers));
        head = { status, copy: startCopy?.(headers), isFramed };
        // Headers usually arrive with the first bytes, and then leave with them in one packet.
        process.nextTick(() => firstByteMs === undefined && !isOver && response.flushHeaders());
      },
      onResponseData(controller, chunk) {
        if (isOver) return;
        if (!response.write(chunk)) controller.pause();
        firstByteMs ??= performance.now() - start;
        const copied = head?.copy?.write(chunk);
        if (!copied) return;
        controller.pause();
        copying = copied;
        void copied.then(() => {
          if (copying === copied) copying = undefined;
          resume();
        });
      },
      onResponseEnd() {
        if (isOver) return;
        if (head?.isFramed || !head?.copy) return complete();
        // This body ends when the connection closes, so only its content can show whether it was cut.
        isOver = true;
        const reply = head.copy.end();
        void reply.then(({ isUnfinished }) => (isUnfinished ? cut(reply) : complete(reply)));
      },
      onResponseError(_, error) {
        if (isOver) return;
        if (head) return cut();
        const why = isObject(error) && typeof error.code === "string" ? error.code : "no answer";
        const message = `${request.origin} did not answer (${why}). Check the upstream's address, and the network.`;
        refuse(response, new LedgerError("upstream_unreachable", message));
        finish("upstream_unreachable");
      },
    });
  });
}

/** Answers with one of our own errors, in a shape whose message every vendor's client shows. */
export function refuse(response: ServerResponse, { status, code, message, retryAfterSeconds }: LedgerError): void {
  if (response.headersSent) return void response.destroy();
  response.writeHead(status, {
    "content-type": "application/json",
    ...((status === 429 || status === 503) && { "retry-after": String(retryAfterSeconds ?? 1) }),
    ...(status === 401 && { "www-authenticate": "Bearer" }),
  });
  const error = { type: code, code, message: `evidence-ledger: ${message}` };
  response.end(JSON.stringify({ ok: false, code, message, type: "error", error }));
}
