// A port on which this machine's loopback has a server is taken inside the sandbox too. So a program that connects
// straight to it, as most do for loopback, reaches the proxy and is judged and recorded like any other.
import { readFile } from "node:fs/promises";
import { endianness } from "node:os";
import { hostOfAddress, rangeOfAddress } from "./addresses.js";
import type { Destination } from "./request.js";

/** Nothing inside a sandbox has the right to listen below this. */
const lowestPort = 1024;
const mostPorts = 256;

export async function takenPorts(): Promise<Destination[]> {
  const tables = ["tcp", "tcp6"].map((name) => readFile(`/proc/net/${name}`, "latin1").catch(() => ""));
  return listenersIn((await Promise.all(tables)).join("")).slice(0, mostPorts);
}

/** Reads the kernel's table of TCP sockets, in which the state 0A is "listening". */
export function listenersIn(table: string): Destination[] {
  const found = [...table.matchAll(/^ *\d+: ([\dA-F]+):([\dA-F]{4}) \S+ 0A /gm)].flatMap(([, hex = "", port = ""]) =>
    loopbackHostsOf(hex).map((host) => ({ host, port: Number.parseInt(port, 16) })),
  );
  const distinct = new Map(found.map((one) => [`${one.host}:${one.port}`, one]));
  return [...distinct.values()].filter(({ port }) => port >= lowestPort).sort((left, right) => left.port - right.port);
}

/** The kernel prints an address as 32-bit words in the machine's own byte order. */
function loopbackHostsOf(hex: string): string[] {
  const bytes = endianness() === "LE" ? Buffer.from(hex, "hex").swap32() : Buffer.from(hex, "hex");
  const address = bytes.length === 4 ? bytes.join(".") : bytes.toString("hex").replace(/(.{4})(?!$)/g, "$1:");
  const host = hostOfAddress(address);
  if (host === "0.0.0.0") return ["127.0.0.1"];
  if (host === "[::]") return ["127.0.0.1", "[::1]"];
  return rangeOfAddress(address) === "loopback" ? [host] : [];
}
