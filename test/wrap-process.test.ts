import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { filesHolding } from "./support/hooks.js";
import { isRunning, vendorKey, Wrapping } from "./support/wrapping.js";

const wrapping = new Wrapping();
const { ledger } = wrapping;

test("a run passes on input, output and the exit code, and is recorded as one verified action", async () => {
  const script = 'cat; echo "$1" > /dev/stderr; exit 7';
  const { code, stdout, stderr } = await wrapping.wrap("plain", ["sh", "-c", script, "sh", "--json"], { input: "é\n" });
  expect([code, stdout]).toEqual([7, "é\n"]);
  expect(stderr).toMatch(/kept, redacted and encrypted.*\n--json\n\nRecorded plain \(exit 7\).*\n {2}0 model calls/);

  const { exit, content } = await wrapping.recorded("plain");
  expect(exit).toMatchObject({ phase: "failed", name: "sh", process: { exitCode: 7 } });
  expect([`${content("stdout")}`, `${content("stderr")}`]).toEqual(["é\n", "--json\n"]);
  const rows = await ledger.sql("SELECT evidence_type FROM events WHERE agent = 'plain' ORDER BY log_index");
  expect(rows.flatMap(Object.values)).toEqual(["agent_process_started", "stdout", "stderr", "agent_process_exited"]);
  const verify = /Verify its record: ledger (.*)/.exec(stderr)?.[1]?.split(" ") ?? [];
  expect(await ledger.json(...verify)).toMatchObject({ verdict: "verified", counts: { verified: 1 } });
});

test("100 MB of binary output reaches a slow reader and the vault byte for byte", async () => {
  // With the top bit set, nothing in it can look like a secret.
  const block = Buffer.from(randomBytes(10_000).map((byte) => (byte < 32 ? byte : byte | 0x80)));
  const bytes = Buffer.concat(Array(10_000).fill(block));
  writeFileSync(ledger.path("big"), bytes);
  const { code, stderr } = await wrapping.shell("big", "wrap cat big | (sleep 1; cmp - big)");
  expect(code, stderr).toBe(0);
  const { exit, content } = await wrapping.recorded("big");
  expect(exit?.outputBytes).toBe(bytes.length);
  expect(content("stdout").equals(bytes)).toBe(true);
});

test("the child gets no vendor key or passphrase, and no secret is stored, even when printed in two halves", async () => {
  const passphrase = "a made-up passphrase";
  const script = `console.log(JSON.stringify(process.env));
    for (const secret of [process.env.LEDGER_LEASE, process.argv[1]]) {
      process.stderr.write("<" + secret.slice(0, 7));
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 100);
      process.stderr.write(secret.slice(7) + ">");
    }`;
  const env = { OPENAI_API_KEY: vendorKey, MY_COPY: vendorKey, LEDGER_VAULT_PASSPHRASE: passphrase };
  const { stdout } = await wrapping.wrap("secret", [process.execPath, "-e", script, vendorKey], { env });
  expect(stdout).not.toMatch(new RegExp(`${vendorKey}|${passphrase}`));
  const lease = JSON.parse(stdout).LEDGER_LEASE;
  expect(JSON.parse(stdout).OPENAI_API_KEY).toBe(lease);

  const { content } = await wrapping.recorded("secret");
  expect(`${content("stderr")}`).toBe("<[REDACTED]><[REDACTED]>");
  expect(`${content("command")}`).toContain("Atomics");
  for (const secret of [lease, vendorKey, passphrase]) {
    expect(`${content("stdout")}${content("command")}`).not.toContain(secret);
    expect(filesHolding(ledger.home, secret)).toEqual([]);
  }
});

test("joined streams keep their order, and a reader that leaves gives the child its SIGPIPE", async () => {
  const lines = "for n in 1 2 3 4 5 6 7 8 9; do echo $n; echo -$n >&2; done";
  const joined = await wrapping.shell("joined", `wrap sh -c '${lines}' > out 2>&1; sh -c '${lines}' 2>&1`);
  expect(readFileSync(ledger.path("out"), "utf8").startsWith(joined.stdout)).toBe(true);

  const piped = await wrapping.shell("piped", "set -o pipefail; wrap yes | head -1");
  expect([piped.stdout, piped.code]).toEqual(["y\n", 141]);
  expect((await wrapping.recorded("piped")).exit?.process).toEqual({ signal: "SIGPIPE" });
});

test("a process that the child leaves behind neither holds the run up nor loses its output", async () => {
  const daemon = "(until [ -e go ]; do sleep 0.05; done; echo late) & echo early";
  const { stdout, stderr } = await wrapping.shell("daemon", `wrap sh -c '${daemon}'; touch go`);
  expect(stdout).toBe("early\nlate\n");
  expect(stderr).toContain("still running");
});

test("SIGTERM ends the child, and then the wrapper", async () => {
  const { pid, ended } = await wrapping.start("term", "console.log('ready'); setInterval(() => {}, 1000)");
  process.kill(pid, "SIGTERM");
  expect((await ended).signal).toBe("SIGTERM");
  expect((await wrapping.recorded("term")).exit).toMatchObject({ phase: "failed", process: { signal: "SIGTERM" } });
});

test("a child that ignores SIGTERM does not outlive a wrapper that is killed", async () => {
  const script = `process.on("SIGTERM", () => {}); console.log(process.pid); setInterval(() => {}, 1000)`;
  const { pid, output } = await wrapping.start("stuck", script);
  process.kill(pid, "SIGKILL");
  await expect.poll(() => isRunning(Number(output.stdout)), { timeout: 20_000 }).toBe(false);
});

test("a signal reaches the child once, whether it is sent to the wrapper or to the whole group", async () => {
  const script = `process.on("SIGINT", () => console.log("INT")).on("SIGUSR2", () => setTimeout(process.exit, 100));
    console.log("ready"); process.stdin.resume()`;
  const { pid, output, ended } = await wrapping.start("signals", script);
  process.kill(-pid, "SIGINT");
  await expect.poll(() => output.stdout, { timeout: 20_000 }).toBe("ready\nINT\n");
  process.kill(pid, "SIGINT");
  await expect.poll(() => output.stdout, { timeout: 20_000 }).toBe("ready\nINT\nINT\n");
  process.kill(pid, "SIGUSR2");
  expect(await ended).toMatchObject({ code: 0, stdout: "ready\nINT\nINT\n" });
});

test("a program that cannot run gives a shell's exit code, and says why", async () => {
  writeFileSync(ledger.path("not-executable"), "");
  writeFileSync(ledger.path("no-interpreter"), "#!/no/such/interpreter\n", { mode: 0o755 });
  const commands = [["no-such-program"], ["./not-executable"], ["./no-interpreter"], []];
  const results = await Promise.all(commands.map((command) => wrapping.wrap("broken", command)));
  expect(results.map(({ code }) => code)).toEqual([127, 126, 126, 2]);
  for (const [place, words] of ["not found", "not executable", "could not be started", "no program"].entries())
    expect(results[place]?.stderr).toContain(words);
  expect((await wrapping.recorded("broken")).exit).toMatchObject({ phase: "failed", cause: "not_started" });
});
