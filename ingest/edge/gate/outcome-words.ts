// What a policy's outcome says to the agent.
import type { ActionClass } from "../../../proto/event.js";
import type { Finding } from "./findings.js";
import type { Outcome } from "./policy-rules.js";

export const classWords: Record<ActionClass, string> = {
  read_only: "reading",
  write_low: "changing files",
  write_high: "a change that cannot be undone",
  network_external: "using the network",
  data_export: "sending data to another machine",
  deploy: "deploying or publishing",
  security: "using privileges or credentials",
  identity: "changing accounts or signing in",
  financial: "moving money",
  unclassified: "a script, program or tool that it does not know",
};

export function findingOf(
  { outcome: ruling, message, quorum, nativeAllow }: Outcome,
  reason: string,
  source: string,
  subject: string,
  instead: string | undefined,
): Finding {
  const usual = {
    allow: `allows ${subject}.`,
    ask: `asks for approval of ${subject}. ${instead ?? ""}`.trim(),
    steer: "",
    deny: `forbids ${subject}. ${instead ?? "Do the task without it, or ask the user to do this step."}`,
  };
  return { ruling, reason, message: message ?? `${source} ${usual[ruling]}`, quorum, nativeAllow };
}
