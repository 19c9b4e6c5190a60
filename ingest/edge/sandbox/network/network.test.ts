// These only judge text. Nothing here opens a connection.
import { expect, test } from "vitest";
import { allowsAddress, allowsHost, canonicalHost, rangeOfAddress } from "./addresses.js";
import { callBehind, unexplained } from "./explain.js";
import { parseHead } from "./request.js";
import { listenersIn } from "./taken-ports.js";

test.for([
  ["Example.TEST.", "example.test"],
  ["0x7f.1", "127.0.0.1"],
  ["0177.0.0.1", "127.0.0.1"],
  ["[0:0::1]", "[::1]"],
  ["[::ffff:10.0.0.1]", "10.0.0.1"],
  ["[64:ff9b::a00:1]", "10.0.0.1"],
  ...["", "a..test", "a.test/b", "a@b.test", "a%2eb", "é.test", "a b", "1.2.3.4.5", "a".repeat(256)].map((bad) => [
    bad,
  ]),
])("the host %s is spelled %s", ([text, spelled]) => {
  expect(canonicalHost(text!)).toBe(spelled);
});

test.for(
  Object.entries({
    loopback: "127.8.0.1 0.0.0.0 ::1 :: ::ffff:127.0.0.1 198.51.100.9",
    link_local: "169.254.77.7 fe80::7%lo",
    private: "10.0.0.1 172.31.255.255 192.168.0.1 100.64.0.1 fd12::1 224.0.0.1 255.255.255.255 2002:a00:1::",
    public: "203.0.113.7 172.32.0.1 2001:db8::1",
  }),
)("these are %s addresses, on a machine that has 198.51.100.9: %s", ([range, addresses]) => {
  const all = addresses.split(" ");
  expect(all.map((address) => rangeOfAddress(address, ["198.51.100.9"]))).toEqual(all.map(() => range));
});

test.for([
  ["*", "a.test", "203.0.113.7", true],
  ["* !203.0.113.*", "a.test", "203.0.113.7", false],
  ["*.test", "a.test", "10.0.0.1", false],
  ["a.test", "a.test", "10.0.0.1", true],
  ["a.test", "a.test", "127.0.0.1", false],
  ["a.test", "a.test", "169.254.77.7", false],
  ["* 10.*", "a.test", "10.0.0.1", true],
  ["* 10.*", "10.a.test", "192.168.0.1", false],
  ["localhost", "[::1]", "::1", true],
  ["localhost", "127.0.0.2", "127.0.0.2", false],
  ["[fd12:0::1]", "[fd12::1]", "fd12::1", true],
  ["* localhost !127.0.0.1", "localhost", "::1", false],
] as const)("under %s, may %s lead to %s? %s", ([list, host, address, may]) => {
  const hosts = list.split(" ");
  expect(allowsHost(hosts, host) && allowsAddress(hosts, host, address, rangeOfAddress(address))).toBe(may);
});

test("a plain request goes on with the host that was judged, and without the proxy's fields", () => {
  const fields = "Host: other.test\r\nProxy-Authorization: x\r\nConnection: keep-alive\r\nAccept: */*";
  const request = parseHead(`GET http://me@a.test?q HTTP/1.1\r\n${fields}`);
  expect(request).toMatchObject({ host: "a.test", port: 80 });
  expect(`${request?.head}`).toBe("GET /?q HTTP/1.1\r\nHost: a.test\r\nAccept: */*\r\nConnection: close\r\n\r\n");
});

test.for([
  "CONNECT a.test HTTP/1.1",
  "CONNECT a.test:0 HTTP/1.1",
  "CONNECT a.test:65536 HTTP/1.1",
  "GET / HTTP/1.1",
  "GET ftp://a.test/ HTTP/1.1",
  "GET http://a.test/ HTTP/1.1\r\nAccept: x\nHost: other.test",
  "GET http://a.test/ HTTP/1.1\r\nHost : other.test",
])("%j is no request", (head) => {
  expect(parseHead(head)).toBeUndefined();
});

test("a port is taken if this machine listens on it at loopback, or everywhere", () => {
  const rows = [
    "0100007F:1F90 0:0 0A",
    "00000000:0BB8 0:0 0A",
    "00000000:0050 0:0 0A",
    "0100000A:1F91 0:0 0A",
    "0100007F:1F92 0:0 01",
  ];
  const table = [...rows, `${"0".repeat(24)}01000000:1F93 0:0 0A`]
    .map((row, place) => `  ${place}: ${row} 0`)
    .join("\n");
  expect(listenersIn(table).map(({ host, port }) => `${host}:${port}`)).toEqual([
    "127.0.0.1:3000",
    "127.0.0.1:8080",
    "[::1]:8083",
  ]);
});

const expected = { client: ["*.vendor.test"], updates: ["plugins.test"], remotes: ["git.test"] };
const call = (actionId: string, commands: string[], hosts: string[] = []) => ({
  actionId,
  sessionId: "s",
  commands,
  hosts,
});
const busy = {
  calls: [call("npm", ["npm install"]), call("git", ["git push"]), call("last", ["python"])],
  named: ["earlier.test"],
};
const idle = { ...busy, calls: [] };

test.for([
  ["registry.npmjs.org", busy, false, "npm", undefined],
  ["git.test", busy, false, "git", undefined],
  ["earlier.test", busy, false, "last", undefined],
  ["pypi.org", busy, false, "last", "host_unnamed"],
  ["git.test", busy, true, "git", "connection_blocked"],
  ["api.vendor.test", busy, true, undefined, undefined],
  ["api.vendor.test", idle, false, undefined, undefined],
  ["plugins.test", idle, false, undefined, undefined],
  ["plugins.test", busy, false, "last", "host_unnamed"],
  ["earlier.test", idle, false, undefined, "traffic_while_idle"],
  ["unhooked.test", undefined, false, undefined, undefined],
  ["unhooked.test", undefined, true, undefined, "connection_blocked"],
] as const)("case %#: a connection to %s has its call and its note", ([host, activity, isBlocked, actionId, note]) => {
  expect(callBehind(host, activity, expected)?.actionId).toBe(actionId);
  expect(unexplained({ host, isBlocked }, activity, expected)).toBe(note);
});
