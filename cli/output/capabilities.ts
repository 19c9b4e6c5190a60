import type { LoggedReceipt } from "../../ledger/capabilities/receipt.js";
import { stateText } from "../../ledger/readable/marks.js";
import { recordStyles } from "./marks.js";
import { aligned } from "./rows.js";
import { paint, plain } from "./terminal.js";

/** A capability receipt for a person: its status, what it rests on, what is covered, and what is not. */
export function capabilityLines(receipt: LoggedReceipt): string[] {
  const { verification, declaration, probe, selection, hook, effective, knownLoss } = receipt;
  const { status, reasons } = verification;
  const why = reasons.length > 0 ? ` (${reasons.join(", ")})` : "";
  const about = `${why}: ${receipt.adapterId} ${declaration.version} for ${receipt.agentId}, at ${receipt.issuedAt}`;
  const events = effective.events.map(({ name, lastSeenAt }) => [
    name,
    lastSeenAt ? `last seen ${lastSeenAt}` : "never seen",
  ]);
  return [
    `Capabilities ${paint(recordStyles[status], stateText(status))}${plain(about)}`,
    ...rows([
      ["runtime", words(probe.status, probe.runtime, probe.version)],
      ["selection", words(selection.state, ...selection.routes, selection.model, selection.mode)],
      ["hook", hook ? words(hook.provider, stateText(hook.state), hook.mode, ...hook.reasons) : "none offered"],
      ["controls", words(...effective.controls) || "none"],
    ]),
    "",
    paint("bold", "Covered"),
    ...rows(events.length > 0 ? events : [["nothing"]]),
    "",
    paint("bold", "Not covered"),
    ...rows(knownLoss.map(({ code, detail }) => [code, detail])),
  ];
}

function words(...all: readonly (string | null)[]): string {
  return all.filter(Boolean).join(", ");
}

function rows(cells: readonly (readonly string[])[]): string[] {
  return aligned(cells.map((row) => row.map(plain))).map((line) => `  ${line}`);
}
