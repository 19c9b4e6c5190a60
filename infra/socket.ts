// HTTP over Unix sockets in the home. Only the home's owner can reach them, so they need no token.
import { mkdtempSync, rmSync, symlinkSync } from "node:fs";
import { request } from "node:http";
import { basename, dirname, join } from "node:path";
import { hasCode, LedgerError } from "../proto/errors.js";
import { isObject } from "../proto/fields.js";

export interface Call {
  readonly method?: string;
  readonly headers?: Record<string, string>;
  readonly body?: string | Uint8Array;
  readonly timeoutMillis?: number;
  /** Hangs up, which tells the other end to stop. */
  readonly signal?: AbortSignal | undefined;
}

/** Nothing listens on the socket: the service is down. */
export function isDown(error: unknown): boolean {
  return error instanceof LedgerError && hasCode(error.cause, "ENOENT", "ECONNREFUSED");
}

/** Makes one request and returns its body. An error reply is thrown as the LedgerError that it carries. */
export function callSocket(socket: string, path: string, call: Call = {}): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const fail = (cause: Error): void =>
      reject(
        new LedgerError("ledger_unavailable", `the ledger did not answer (${cause.message}). Check "ledger status".`, {
          cause,
        }),
      );
    const method = call.method ?? (call.body === undefined ? "GET" : "POST");
    const outgoing = request(
      { socketPath: shortSocketPath(socket), path, method, headers: call.headers, agent: false, signal: call.signal },
      (reply) => {
        const chunks: Buffer[] = [];
        reply.on("data", (chunk: Buffer) => chunks.push(chunk)).on("error", fail);
        reply.on("end", () => {
          const body = Buffer.concat(chunks);
          if ((reply.statusCode ?? 500) < 400) resolve(body);
          else reject(errorIn(body));
        });
      },
    );
    outgoing.setTimeout(call.timeoutMillis ?? 30_000, () => outgoing.destroy(new Error("timed out")));
    outgoing.on("error", fail).end(call.body);
  });
}

/** `callSocket` for JSON both ways. Both ends are this program, so the reply's type is taken on trust. */
export async function askSocket<T>(
  socket: string,
  path: string,
  body?: unknown,
  timeoutMillis?: number,
  signal?: AbortSignal,
): Promise<T> {
  const sent =
    body === undefined ? {} : { body: JSON.stringify(body), headers: { "content-type": "application/json" } };
  return JSON.parse((await callSocket(socket, path, { ...sent, timeoutMillis, signal })).toString());
}

/** The error in a reply of the form `{ code, message }`. */
export function errorIn(body: Buffer): LedgerError {
  try {
    const reply: unknown = JSON.parse(body.toString());
    if (isObject(reply)) return LedgerError.from(reply.code, reply.message);
  } catch {
    // Not ours: reported below.
  }
  return new LedgerError("ledger_unavailable", "the reply is not from a ledger. Check the address.");
}

const shortcuts = new Map<string, string>();

/** A socket's address holds about 100 bytes, so a deep home is reached through a link in a private folder. */
export function shortSocketPath(path: string): string {
  if (Buffer.byteLength(path) <= 100) return path;
  let shortcut = shortcuts.get(dirname(path));
  if (shortcut === undefined) {
    const folder = mkdtempSync("/tmp/ledger-");
    process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
    shortcut = join(folder, "run");
    symlinkSync(dirname(path), shortcut);
    shortcuts.set(dirname(path), shortcut);
  }
  return join(shortcut, basename(path));
}
