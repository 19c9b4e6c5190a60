import { execFileSync, spawn } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { aepEvent, TestLedger } from "./support/ledger.js";
import { needProgram } from "./support/outside.js";

test("an existing server is used over TLS, and the login in its URL is shown nowhere", async (context) => {
  const [openssl, server] = [
    needProgram(context, "openssl"),
    process.env.LEDGER_NATS_SERVER ?? needProgram(context, "nats-server"),
  ];
  const ledger = new TestLedger();
  const certificate =
    "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=localhost -addext subjectAltName=DNS:localhost,IP:127.0.0.1 -keyout key.pem -out cert.pem";
  execFileSync(openssl, certificate.split(" "), { cwd: ledger.folder, stdio: "ignore" });
  const settings = {
    listen: "127.0.0.1:-1",
    ports_file_dir: ".",
    jetstream: { store_dir: "store" },
    tls: { cert_file: "cert.pem", key_file: "key.pem" },
  };
  writeFileSync(
    ledger.path("nats.conf"),
    JSON.stringify({ ...settings, authorization: { user: "shared", password: "planted@word" } }, null, 1),
  );
  const broker = spawn(server, ["--config", "nats.conf"], { cwd: ledger.folder, stdio: "ignore" });
  onTestFinished(async () => {
    await ledger.dispose();
    broker.kill("SIGKILL");
  });
  const address = () =>
    JSON.parse(readFileSync(ledger.path(readdirSync(ledger.folder).find((name) => name.endsWith(".ports"))!), "utf8"))
      .nats[0];
  await expect.poll(address, { timeout: 30_000 }).toMatch(/^tls:/);
  ledger.env.LEDGER_NATS_URL = address().replace("//", "//shared:planted%40word@");

  const untrusted = await ledger.run(["up", "--detach"]);
  expect(untrusted).toMatchObject({ code: 1, stderr: expect.stringMatching(/cannot connect to NATS.*certificate/) });
  await ledger.configure("nats:\n  caFile: ../cert.pem\n").up();
  expect(
    (await ledger.postAep(await ledger.lease("agent-a", "hook:observe"), aepEvent("over-tls", "requested"))).status,
  ).toBe(201);
  expect(await ledger.ok("tail", "--from", "0", "--limit", "1")).toContain("genesis");
  const status = await ledger.json("status");
  expect([status.urls.nats, status.processes.map(({ name }: any) => name)]).toEqual([
    address(),
    ["up", "ledger", "ingest", "projectors"],
  ]);
  expect(untrusted.stderr + readFileSync(ledger.path("home/run/services.log"), "utf8")).not.toContain("planted");
});
