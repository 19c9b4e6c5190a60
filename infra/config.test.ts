import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { loadConfig } from "./config.js";
import { locateHome } from "./home.js";

function load(text: string) {
  const home = locateHome(mkdtempSync(join(tmpdir(), "ledger-config-")));
  onTestFinished(() => rmSync(home.root, { recursive: true }));
  writeFileSync(home.config, text);
  return { root: home.root, ...loadConfig(home, {}) };
}

test("TLS files are found from the home, wherever a command runs", () => {
  const { root, nats } = load("nats:\n  caFile: tls/ca.pem\n  keyFile: /etc/key.pem\n");
  expect(nats).toEqual({ caFile: join(root, "tls/ca.pem"), keyFile: "/etc/key.pem" });
});

test("an anchor can be used again", () => {
  const { gateway } = load("gateway:\n  openai: &local { upstream: http://127.0.0.1:1 }\n  gemini: *local\n");
  expect(gateway.vendors.gemini?.upstream).toBe("http://127.0.0.1:1");
});

test.for([
  ["an empty host, which would listen everywhere", 'version: 1\nhost: ""\n', "line 2: host"],
  ["a bare star", "hostNames:\n  - *.example\n", "line 2: a value that starts with ! or * needs quotes"],
  ["a bare tag", "host: !local 127.0.0.1\n", "line 1: a value that starts with ! or * needs quotes"],
] as const)("%s is refused by its line", ([, text, message]) => {
  expect(() => load(text)).toThrow(message);
});
