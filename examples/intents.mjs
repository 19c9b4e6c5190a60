// A simulated GitHub opens an issue, and its reply is lost. Reconciling finds the issue, and makes no second one.
// Run "ledger up --detach" first, then: node examples/intents.mjs
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { openIntents } from "evidence-ledger/intents";
import { simulatedGitHub, simulateVendor } from "evidence-ledger/intents/harness";

const github = await simulateVendor(simulatedGitHub());
const folder = mkdtempSync(join(tmpdir(), "intents-example-"));
const config = join(folder, "intents.yaml");
writeFileSync(join(folder, ".env"), `RUNTIME_SECRET_ORGANIZATION_PROVIDERS_GITHUB=${github.token}\n`);
writeFileSync(
  config,
  `providers:
  - type: github
    url: ${github.url}
    credential: secret://organization/providers/github
    repository: acme/app
grants:
  - { actors: [example-agent], capabilities: [work.*] }
`,
);

const intents = await openIntents({ config });
try {
  const intent = {
    capability: "work.create",
    actor: "identity://agent/example-agent",
    idempotencyKey: crypto.randomUUID(),
    input: { title: "The nightly build is red" },
  };
  github.inject("cut");
  const lost = await intents.execute(intent);
  if (lost.status !== "unknown") throw new Error(lost.error?.message);
  console.log(`First try:  ${lost.status}. ${lost.error?.message}`);

  const [settled] = await intents.reconcile({ actionId: lost.actionId });
  console.log(`Reconciled: ${settled?.status}, ${settled?.evidence?.resource}`);
  const again = await intents.execute(intent);
  console.log(`Second try: ${again.status}, from the log`);
  console.log(`Issues made: ${github.effects}. Prove it with: ledger verify --action ${lost.actionId}`);
} finally {
  await Promise.all([intents.close(), github.close()]);
  rmSync(folder, { recursive: true });
}
