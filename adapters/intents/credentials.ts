import { isObject } from "../../proto/fields.js";
import { ProviderError } from "./failure.js";

/** Looks up an environment variable. */
export type Variables = (name: string) => string | undefined;

export const processVariables: Variables = (name) => process.env[name];

const secretRef = /^secret:\/\/((?:organization|runtime|provider|workload|user)\/\S+)$/;
const variableRef = /^\$\{([A-Za-z_]\w*)\}$/;

/** The variable that holds a credential, or nothing if this is no reference. */
export function variableOf(reference: string): string | undefined {
  const path = secretRef.exec(reference)?.[1];
  return path ? `RUNTIME_SECRET_${path.replace(/\W+/g, "_").toUpperCase()}` : variableRef.exec(reference)?.[1];
}

export const credentialRemedy = `write a reference, such as secret://organization/providers/slack or \${SLACK_TOKEN}, never the secret`;

export const defaultTimeouts = { modelMillis: 60_000, toolMillis: 30_000, reconcileMillis: 300_000 };

/** What one dispatch may use: its time, and a credential that is read only when it is asked for. */
export interface Dispatch {
  /** Aborts at the deadline. */
  readonly signal: AbortSignal;
  /** Milliseconds since 1970. Nothing may be sent after it. */
  readonly deadline: number;
  /** The secret, if there is a reference to one. It throws if the reference leads nowhere. */
  credential(): string | undefined;
  /** Takes the secret out of text that came from a vendor. */
  redact(text: string): string;
  /** Whether a read should wait out a rate limit, as far as the deadline allows. */
  readonly patient?: boolean;
}

export function dispatchOf(reference: string | undefined, variables: Variables, timeoutMillis: number): Dispatch {
  let spellings: string[] = [];
  return {
    signal: AbortSignal.timeout(Math.max(0, Math.ceil(timeoutMillis))),
    deadline: Date.now() + timeoutMillis,
    credential() {
      if (reference === undefined) return undefined;
      const name = variableOf(reference);
      const secret = name && variables(name)?.trim();
      if (!secret) {
        const problem = name ? `${name} is not set. Set it in the environment or in .env` : credentialRemedy;
        throw new ProviderError("credential_unavailable", `there is no credential: ${problem}.`);
      }
      // A placeholder such as "none", which local model servers take, is also an ordinary word.
      if (secret.length >= 8) spellings = [secret, encodeURIComponent(secret), Buffer.from(secret).toString("base64")];
      return secret;
    },
    redact: (text) => spellings.reduce((rest, spelling) => rest.replaceAll(spelling, "[redacted]"), text),
  };
}

/** A copy of JSON data with every string redacted. */
export function redacted<T>(value: T, redact: (text: string) => string): T {
  const replace = (_: string, item: unknown): unknown => {
    if (typeof item === "string") return redact(item);
    return isObject(item) ? Object.fromEntries(Object.entries(item).map(([key, at]) => [redact(key), at])) : item;
  };
  return value === undefined ? value : JSON.parse(JSON.stringify(value, replace));
}
