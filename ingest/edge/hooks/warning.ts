// Warn mode records what the gate would have ruled. That is a note, so the action is judged as if no gate were there.
import { warningCauses } from "../../../ledger/details/outcomes.js";
import { boundedName } from "../../../proto/event.js";
import type { GateAnswer } from "../gate/gate.js";
import type { Pairing } from "./pairing.js";
import type { Call } from "./session.js";

export function addWarning(
  pairing: Pairing,
  call: Call,
  { ruling, decision }: Pick<GateAnswer, "ruling" | "decision">,
): void {
  if (ruling === "allow") return;
  const name = boundedName((decision.reasons ?? []).join(" "));
  pairing.add(call, "warned", { phase: "note", cause: warningCauses[ruling], name });
}
