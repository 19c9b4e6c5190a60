import { LedgerError } from "./errors.js";

/** The agent under which the ledger logs its own records. No credential can name it. */
export const ledgerAgent = "_ledger";

export const agentPattern = /^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$/;
export const idPattern = /^[A-Za-z0-9][A-Za-z0-9._:-]{0,159}$/;
export const codePattern = /^[a-z0-9][a-z0-9_.:-]{0,63}$/;
export const digestPattern = /^[a-z0-9-]{1,20}:[A-Za-z0-9_-]{43}$/;
export const pseudonymPattern = /^ses_[0-9a-f]{32}$/;

export const machinePattern = /^mac_[0-9a-f]{16}$/;
export const personPattern = /^per_[0-9a-f]{16}$/;

export function parseAgent(text: string): string {
  if (agentPattern.test(text)) return text;
  throw new LedgerError(
    "usage",
    `${JSON.stringify(text)} is not an agent id. Use up to 64 letters, digits, "_" and "-", starting with a letter or digit.`,
  );
}

/** A random id that starts with a readable prefix, such as `evt_…`. */
export function newId(prefix: string): string {
  return `${prefix}_${crypto.randomUUID().replaceAll("-", "")}`;
}
