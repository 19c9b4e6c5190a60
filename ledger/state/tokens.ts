import { hash } from "node:crypto";

/** Whether text is meant as a lease token, as against a vendor's key. */
export function isLease(text: string): boolean {
  return text.startsWith("evl_");
}

export function leaseIdOf(token: string): string {
  return `ls_${hash("sha256", token).slice(0, 16)}`;
}
