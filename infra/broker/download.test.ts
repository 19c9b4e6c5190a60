import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { startProxy } from "../../test/support/proxy.js";
import { downloadBroker } from "./download.js";
import { brokerVersion, cachedBroker } from "./program.js";

/** A release server on loopback, laid out as the makers' is. */
async function releases(checksumOf: (archive: Buffer) => string) {
  const folder = mkdtempSync(join(tmpdir(), "ledger-release-"));
  const server = createServer((request, response) => {
    const name = `nats-server-${request.url!.split("/")[1]}-${process.platform}-${process.arch === "x64" ? "amd64" : process.arch}`;
    if (!existsSync(join(folder, name))) {
      mkdirSync(join(folder, name));
      writeFileSync(join(folder, name, "nats-server"), '#!/bin/sh\necho "nats-server: v2.15.1"\n', { mode: 0o755 });
      execFileSync("tar", ["-czf", "archive", name], { cwd: folder });
    }
    const archive = execFileSync("cat", [join(folder, "archive")]);
    const files: any = {
      SHA256SUMS: `${"0".repeat(64)}  other.zip\n${checksumOf(archive)}  ${name}.tar.gz\n`,
      [`${name}.tar.gz`]: archive,
    };
    response.end(files[basename(request.url!)]);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    rmSync(folder, { recursive: true });
  });
  return {
    XDG_CACHE_HOME: join(folder, "cache"),
    LEDGER_NATS_RELEASES_URL: `http://127.0.0.1:${(server.address() as any).port}`,
  };
}

test("the makers' release is fetched into the cache, and the user is told", async () => {
  const env = await releases((archive) => hash("sha256", archive));
  const said: string[] = [];
  expect(await downloadBroker(env, (message) => said.push(message))).toBe(cachedBroker(env));
  expect(brokerVersion(cachedBroker(env))).toBe("2.15.1");
  expect(said).toEqual([expect.stringContaining("Fetching it from")]);
});

test("the download goes through the company's proxy", async () => {
  const env = await releases((archive) => hash("sha256", archive));
  const asked = await startProxy(env.LEDGER_NATS_RELEASES_URL);
  await downloadBroker({ ...env, LEDGER_NATS_RELEASES_URL: "http://releases.invalid" }, () => {});
  expect(asked).toContain("releases.invalid:80");
});

test("a release that does not match its checksum is never kept", async () => {
  const env = await releases(() => "f".repeat(64));
  await expect(downloadBroker(env, () => {})).rejects.toThrow("does not match its published checksum");
  expect(existsSync(cachedBroker(env))).toBe(false);
});
