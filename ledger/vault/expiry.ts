import { isDetailRole } from "../details/format.js";

/** The role of the part that shows a call to its approvers. */
export const previewRole = "preview";

/** Whether `vault.detailsDays` applies to a part. A preview says what a call's details do, so it goes with them. */
export function expiresAsDetails(role: string | undefined): boolean {
  return isDetailRole(role) || role === previewRole;
}
