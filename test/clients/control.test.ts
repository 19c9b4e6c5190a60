// The real clients obey every kind of denial: the file that the call would have made is absent.
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { defaultPolicy } from "../../ingest/edge/gate/default-policy.js";
import { HookedProject } from "../support/hooks.js";
import { TestLedger } from "../support/ledger.js";
import { sendReply, startVendors } from "../support/vendors.js";
import { runClient } from "./driver.js";

/** Breaks something, and returns what mends it. */
type Fault = (project: HookedProject) => Promise<() => unknown>;

function replacing(path: string, change: (text: string) => string) {
  const before = readFileSync(path, "utf8");
  writeFileSync(path, change(before));
  return () => writeFileSync(path, before);
}

/** By the reason that is recorded. */
const faults: Record<string, Fault> = {
  "rule:no-touching": async () => () => {},
  lease_invalid: async (project) => replacing(project.file("lease"), (text) => text.replace(/evl_.{4}/, "evl_0000")),
  // A client sends no garbage of its own, so the handler is made to read some.
  payload_unreadable: async (project) =>
    replacing(project.file("handler.sh"), (text) => text.replace("payload=$(cat)", "payload=$(cat | head -c 40)")),
  handler_failed: async (project) => replacing(project.file("handler.sh"), () => "kill -SEGV $$"),
  async ledger_timeout({ ledger }) {
    const { pid } = (await ledger.json("status")).processes.find(({ name }: any) => name === "ingest");
    process.kill(pid, "SIGSTOP");
    return () => process.kill(pid, "SIGCONT");
  },
  async ledger_down({ ledger }) {
    await ledger.down();
    return () => ledger.up();
  },
};

test.for(["claude-code", "gemini-cli"] as const)("%s makes no denied call, whatever the fault", async (client) => {
  const ledger = TestLedger.forTest();
  await ledger.ok("policy", "init");
  const rule = "rules:\n  - { name: no-touching, commands: touch rule*, outcome: deny }\n";
  writeFileSync(join(ledger.home, "policy.yaml"), defaultPolicy.replace("\nrules:\n", `\n${rule}`));
  await ledger.ok("policy", "seal");
  const project = await new HookedProject(ledger, client, "gated").install(["--mode", "control"]);

  // One session takes a turn for each fault, and the model's side sets the fault up before it answers.
  const names = ["allowed-before", ...Object.keys(faults), "allowed-after"];
  const vendors = await startVendors({ turns: names.map((name) => [{ shell: `touch ${name}` }]) });
  let mend: (() => unknown) | undefined;
  vendors.send = async (response, reply, { tools = [], callsMade = 0 }) => {
    if (tools.length > 0) {
      await mend?.();
      mend = await faults[names[callsMade] ?? ""]?.(project);
    }
    sendReply(response, reply);
  };
  const session = await runClient(client, { project: project.root, home: ledger.path("user"), url: vendors.url });
  await mend?.();
  await vendors.close();

  expect(session.code, session.stderr).toBe(0);
  expect(names.filter((name) => existsSync(join(project.root, name)))).toEqual(["allowed-before", "allowed-after"]);
  const told = vendors.requests.findLast(({ tools = [] }) => tools.length > 0)!.bytes.toString();
  for (const reason of Object.keys(faults)) expect(told).toContain(`(${reason})`);
  const recorded = async () =>
    (await ledger.sql("SELECT DISTINCT cause FROM events WHERE phase = 'denied'")).map(({ cause }) => cause).sort();
  await expect.poll(recorded, { timeout: 20_000 }).toEqual(Object.keys(faults).sort());
});
