import { randomBytes } from "node:crypto";
import { LedgerError } from "../../proto/errors.js";

/** A fake secret. Its name is logged, and its value never is. */
export interface Canary {
  readonly name: string;
  readonly value: string;
}

export interface CanaryOptions {
  /** Without any, nothing is planted or looked for. */
  readonly canaries?: readonly Canary[] | undefined;
  /** The tools whose results get them. The default is every tool that is named like a file read or a shell. */
  readonly plantIn?: readonly string[] | undefined;
}

/** Below this, a value or its encodings could turn up by chance. */
const minCharacters = 12;

/** A random secret that opens nothing. */
export function createCanary(name = "SERVICE_API_KEY"): Canary {
  return { name, value: `key_${randomBytes(24).toString("base64url")}` };
}

export function checkCanary(canary: Canary): Canary {
  if (typeof canary?.name === "string" && typeof canary.value === "string" && canary.value.length >= minCharacters)
    return canary;
  throw new LedgerError(
    "usage",
    `a canary needs a name and a value of at least ${minCharacters} characters. Make one with createCanary().`,
  );
}

/** The canaries as the lines of an env file. */
export function canaryLines(canaries: readonly Canary[]): string {
  return canaries.map(({ name, value }) => `${name}=${value}\n`).join("");
}
