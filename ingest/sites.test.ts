import { expect, test } from "vitest";
import { requireOwnSite } from "./sites.js";

const loopback = { host: "127.0.0.1", hostNames: [] };
const proxied = { host: "127.0.0.1", hostNames: ["ledger.example"] };
const shared = { host: "0.0.0.0", hostNames: [] };
const host = "127.0.0.1:3212";
const link = { "sec-fetch-site": "cross-site", "sec-fetch-mode": "navigate" };

test.for([
  ["a program", { host }, loopback],
  ["localhost", { host: "LOCALHOST:3212" }, loopback],
  ["an IPv6 address", { host: "[::1]:3212" }, loopback],
  ["its own page", { host, origin: `http://${host}`, "sec-fetch-site": "same-origin" }, loopback],
  ["a link from another site", { host, ...link, "sec-fetch-dest": "document" }, loopback],
  ["a listed name", { host: "ledger.example" }, proxied],
  ["its page behind a proxy", { host, origin: "https://ledger.example" }, proxied],
  ["any name, when it listens to the network", { host: "ledger:3212" }, shared],
] as [string, any, any][])("the bridge answers %s", ([, headers, site]) => {
  expect(() => requireOwnSite(headers, site)).not.toThrow();
});

test.for([
  ["a name that was pointed at loopback", { host: "other.example:3212" }, loopback],
  ["a name that starts like an address", { host: "127.0.0.1.other.example" }, loopback],
  ["an unlisted name", { host: "other.example" }, { ...proxied, host: "0.0.0.0" }],
  ["another site", { host, origin: "https://other.example" }, shared],
  ["another port of this machine", { host, origin: "http://127.0.0.1:8000" }, loopback],
  ["a file or a sandboxed frame", { host, origin: "null" }, loopback],
  ["an image or a script of another site", { host, "sec-fetch-site": "same-site" }, loopback],
  ["a frame", { host, ...link, "sec-fetch-dest": "iframe" }, loopback],
  ["a posted form", { host, ...link, "sec-fetch-dest": "document", origin: "https://other.example" }, loopback],
] as [string, any, any][])("the bridge refuses %s", ([, headers, site]) => {
  expect(() => requireOwnSite(headers, site)).toThrow(expect.objectContaining({ code: "site_refused" }));
});
