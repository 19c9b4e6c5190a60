import { writeFileSync } from "node:fs";
import type { Command } from "commander";
import { meaningOf } from "../../adapters/runtimes/assess.js";
import { type Issuer, issueReceipt } from "../../adapters/runtimes/receipt.js";
import { adapterNamed, loadRegistry } from "../../adapters/runtimes/registry.js";
import { loadConfig } from "../../infra/config.js";
import { askSql } from "../../projectors/sql/client.js";
import { parseAgent } from "../../proto/ids.js";
import { exitCodes, handler, type Invocation } from "../invocation.js";
import { capabilityLines } from "../output/capabilities.js";
import { writeWhole } from "../output/file.js";
import { paint, plain, safeJson } from "../output/terminal.js";
import { ensureUp, logRecord } from "../services/control.js";

interface Options {
  agent: string;
  adapter?: string;
  out?: string;
}

export function registerCapabilities(adapters: Command): void {
  adapters
    .command("capabilities")
    .description("sign a receipt of what is and is not recorded of an agent")
    .requiredOption("--agent <agent>", "whom it is about", parseAgent)
    .option("--adapter <adapter>", "the adapter to report on (default: the one chosen for the agent)")
    .option("--out <file>", 'save the receipt, which "ledger verify --bundle" checks offline')
    .action(handler(capabilities));
}

async function capabilities({ home, options, print }: Invocation<Options>): Promise<number> {
  const { agent, adapter, out } = options;
  // A mistyped name should not start the services.
  if (adapter !== undefined) adapterNamed(await loadRegistry(home), adapter);
  await ensureUp(home);
  const issuer: Issuer = {
    home,
    issuedBy: "command",
    keepsContent: loadConfig(home).vault.capture,
    askSql: (query) => askSql(home, query),
    log: (event) => logRecord(home, event),
  };
  const receipt = await issueReceipt(issuer, agent, adapter);
  if (out !== undefined) await writeWhole(out, (draft) => writeFileSync(draft, `${safeJson(receipt, 2)}\n`));
  const { status, reasons } = receipt.verification;
  const why = reasons.map((reason) => `  - ${reason}: ${meaningOf(reason)}`);
  print(receipt, () => [
    ...capabilityLines(receipt),
    ...(why.length > 0 ? ["", paint("bold", "Why"), ...why] : []),
    "",
    `Signed and logged as entry ${receipt.logIndex}${out === undefined ? "" : `, and saved in ${plain(out)}`}.`,
  ]);
  return exitCodes[status];
}
