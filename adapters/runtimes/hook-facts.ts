import type { Home } from "../../infra/home.js";
import type { CapabilityReceipt } from "../../ledger/capabilities/receipt.js";
import { type Evidence, readRecords } from "../../ledger/evidence.js";
import { hookInstallFold, installsAt } from "../../ledger/hooks/installs.js";
import { nowMicros } from "../../proto/event.js";
import type { Adapter } from "./declaration.js";

export async function hookFacts(
  _home: Home,
  evidence: Evidence,
  agent: string,
  { hook: provider }: Adapter,
): Promise<CapabilityReceipt["hook"]> {
  if (!provider) return null;
  const install = installsAt(readRecords(evidence, hookInstallFold), agent, nowMicros()).findLast(
    (one) => one.provider === provider,
  );
  if (!install) return { provider, state: "not_installed", mode: null, reasons: [] };
  const { state = "awaiting_first_event", reasons = [] } = install.health.at(-1) ?? {};
  return { provider, state, mode: install.mode, reasons };
}
