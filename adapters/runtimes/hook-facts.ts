import type { Home } from "../../infra/home.js";
import type { CapabilityReceipt } from "../../ledger/capabilities/receipt.js";
import { type Evidence, readRecords } from "../../ledger/evidence.js";
import { hookInstallFold, installsAt } from "../../ledger/state/installs.js";
import { nowMicros } from "../../proto/event.js";
import { projectHookHealth } from "../hooks/health.js";
import type { Adapter } from "./declaration.js";

/** The state of an agent's hook. Its files can be inspected only from its project, whose path no store holds. */
export async function hookFacts(
  home: Home,
  evidence: Evidence,
  agent: string,
  { hook: provider }: Adapter,
): Promise<CapabilityReceipt["hook"]> {
  if (!provider) return null;
  const { state, reasons, install } = await projectHookHealth(home, provider, process.cwd());
  if (install ? install.agent === agent : state === "fail_closed")
    return { provider, state, mode: install?.mode ?? null, reasons };

  const installs = installsAt(readRecords(evidence, hookInstallFold), agent, nowMicros());
  const elsewhere = installs.filter((one) => one.provider === provider);
  const mode = elsewhere.at(-1)?.mode ?? null;
  const failed = elsewhere.map(({ health }) => health.at(-1)).find((last) => last?.state === "fail_closed");
  if (failed) return { provider, state: "fail_closed", mode, reasons: failed.reasons };
  return { provider, state: mode ? "not_inspected" : "not_installed", mode, reasons: [] };
}
