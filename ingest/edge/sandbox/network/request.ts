// Reads the first request on a connection to the proxy. Whatever follows its head is passed on unread.
import type { Socket } from "node:net";
import { canonicalHost } from "./addresses.js";

export interface Destination {
  readonly host: string;
  readonly port: number;
}

export interface ProxyRequest extends Destination {
  /** For plain HTTP, the head that its server gets. A CONNECT has none. */
  readonly head?: Buffer | undefined;
}

const headBytes = 64 * 1024;
const headMillis = 30_000;

/** Leaves the socket paused, with all that follows the head still to be read. Gives nothing for what is no request. */
export function readRequest(client: Socket): Promise<ProxyRequest | undefined> {
  return new Promise((resolve) => {
    let bytes = Buffer.alloc(0);
    const finish = (request?: ProxyRequest): void => {
      clearTimeout(timer);
      client.pause().off("data", take).off("end", giveUp).off("close", giveUp);
      resolve(request);
    };
    const giveUp = (): void => finish();
    const take = (more: Buffer): void => {
      bytes = Buffer.concat([bytes, more]);
      const end = bytes.indexOf("\r\n\r\n");
      if (end < 0 && bytes.length <= headBytes && /^[A-Z]/.test(bytes.toString("latin1", 0, 1))) return;
      finish(end < 0 || end > headBytes ? undefined : parseHead(bytes.toString("latin1", 0, end)));
      if (end >= 0 && end + 4 < bytes.length) client.unshift(bytes.subarray(end + 4));
    };
    const timer = setTimeout(giveUp, headMillis);
    client.on("data", take).on("end", giveUp).on("close", giveUp).resume();
  });
}

export function parseHead(text: string): ProxyRequest | undefined {
  const [first = "", ...fields] = text.split("\r\n");
  const [, method, target = "", version] = /^([A-Z-]+) ([!-~\x80-\xff]+) (HTTP\/1\.[01])$/.exec(first) ?? [];
  if (method === "CONNECT") return destinationOf(target);
  const [, authority = "", path = ""] = /^http:\/\/(?:[^/?#]*@)?([^/?#]*)(.*)$/i.exec(target) ?? [];
  const destination = destinationOf(authority, 80);
  if (!destination || !fields.every((field) => /^[!#-'*+.^`|~\w-]+:[^\r\n\0]*$/.test(field))) return undefined;
  // The connection is to one host, so it must not be kept for a request to another. Host must be the one judged.
  const isUpgrade = fields.some((field) => /^upgrade:/i.test(field));
  const lines = [
    `${method} ${path.startsWith("/") ? path : `/${path}`} ${version}`,
    `Host: ${authority}`,
    ...fields.filter((field) => !/^(?:host|connection|keep-alive|proxy-[^:]*):/i.test(field)),
    `Connection: ${isUpgrade ? "Upgrade" : "close"}`,
  ];
  return { ...destination, head: Buffer.from(`${lines.join("\r\n")}\r\n\r\n`, "latin1") };
}

function destinationOf(authority: string, usualPort?: number): Destination | undefined {
  const [, name = "", given] = /^(.*?)(?::(\d{1,5}))?$/.exec(authority) ?? [];
  const [host, port] = [canonicalHost(name), Number(given ?? usualPort)];
  return host !== undefined && port >= 1 && port <= 65_535 ? { host, port } : undefined;
}
