const told = new Set<string>();

/** The SDK never throws into the agent. It gives one process warning for each kind of trouble instead. */
export function warn({ code, message }: { readonly code: string; readonly message: string }): void {
  if (told.has(code)) return;
  told.add(code);
  process.emitWarning(message, { type: "EvidenceLedgerWarning", code });
}
