import { hash, randomBytes } from "node:crypto";

/** Whether a text looks like one of our lease tokens, and not like a vendor's key. */
export function isLease(text: string): boolean {
  return text.startsWith("evl_");
}

export function newToken(): string {
  return `evl_${randomBytes(32).toString("base64url")}`;
}

export function leaseIdOf(token: string): string {
  return leaseIdOfHash(hash("sha256", token));
}

export function leaseIdOfHash(tokenHash: string): string {
  return `ls_${tokenHash.slice(0, 16)}`;
}
