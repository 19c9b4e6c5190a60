// What an approver is shown of a call. It is sealed in the vault, and the request for approval refers to it.
import type { Home } from "../../infra/home.js";
import { digestValue } from "../digests.js";
import type { Content } from "../vault/digest.js";
import { previewRole } from "../vault/expiry.js";
import { VaultWriter } from "../vault/writer.js";
import type { Preview } from "./view.js";

/** A preview is never cut short, so a call with a larger one cannot be approved. */
export const previewBytes = 1024 * 1024;

/** The edge and the server both check this digest, so a request cannot show approvers one call and approve another. */
export function digestPreview(digestKey: Uint8Array, tool: string, { cwd, input, command }: Preview): string {
  return digestValue(digestKey, {}, { tool, cwd, input, command }).digest;
}

/** It is stored even where the vault captures nothing else. The caller has redacted it. */
export async function storePreview(home: Home, approvalId: string, preview: Preview): Promise<Content> {
  const vault = new VaultWriter(home, previewBytes);
  const content = vault.store({ actionId: approvalId }, previewRole, JSON.stringify(preview), { verbatim: true });
  await vault.sync();
  return content;
}
