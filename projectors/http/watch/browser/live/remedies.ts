// What to do about each row of the Health view. The log holds no paths, so these name the command that does.
type Row = Readonly<Record<string, unknown>>;

const codesIn = (value: unknown): string[] => (Array.isArray(value) ? value.map(String) : []);

const hookRemedies = new Map([
  ["hooks_disabled", "Turn hooks back on in the client's settings"],
  ["settings_ignored", "Mend the client's settings file"],
  ["vault_locked", 'Run "ledger vault unlock" on the ledger\'s own machine'],
  ["content_missing", "Check that the vault's disk has room"],
  ["content_tampered", "Restore the vault from a backup"],
  ...["tampered", "rollback", "untrusted_key"].map(
    (code) => [code, 'Run "ledger verify --all" on the ledger\'s own machine'] as const,
  ),
]);

export function hookRemedy({ state, reasons, provider, scope }: Row): string | undefined {
  if (state === "awaiting_first_event")
    return "Start a new session of the client. Codex asks you to trust the hook first.";
  if (state !== "fail_closed") return undefined;
  const where = `--provider ${provider}${scope === "project" ? "" : ` --${scope}`}`;
  const again = `Run "ledger hooks install ${where}" ${scope === "project" ? "in its project" : "on its machine"}`;
  const remedies = new Set(codesIn(reasons).map((reason) => hookRemedies.get(reason) ?? again));
  return `${[...remedies].join(". ")}. "ledger hooks health" names the file.`;
}

export function gapRemedy(): string {
  return 'Run "ledger hooks health" in that project. If the hook is sound, the client ran this call without it, or never ran it.';
}

export function receiptRemedy({ status, agent, adapter }: Row): string | undefined {
  if (status === "verified") return undefined;
  return `"ledger adapters capabilities --agent ${agent} --adapter ${adapter}" gives the remedy for each reason.`;
}

const securityRemedies = new Map([
  ["canary_leaked", 'A planted secret left the agent. Open the action, and consider "ledger freeze".'],
  ["mcp_tool_changed", "Compare the tool's definitions in the mcp_tool_changes table before you use it again."],
]);

export function securityRemedy({ type }: Row): string | undefined {
  return securityRemedies.get(String(type));
}

export function refusalRemedy({ code }: Row): string {
  if (code === "event_conflict")
    return "The producer used an event id again, with other bytes. Give each event its own id.";
  if (code === "event_future") return "Set the producer's clock.";
  if (String(code).startsWith("lease_")) return 'Give the producer a current lease, from "ledger lease issue".';
  return "Correct the producer, as the detail says, and send the event again.";
}
