// The digests that stand in the log for content. They are keyed, because a plain hash of `ls` can be guessed.
import { createHmac, hash } from "node:crypto";
import { canonicalJson } from "../proto/canonical-json.js";
import { hmac } from "./keys/hmac.js";
import { sessionPseudonymWith } from "./session-pseudonym.js";

/** What ties an input to one call. */
export interface CallScope {
  readonly sessionId?: string | undefined;
  readonly callId?: string | undefined;
}

/**
 * Digests an input or an output. Each value gets a key of its own, so disclosing one call's key
 * reveals nothing about any other.
 */
export function digestValue(agentKey: Uint8Array, scope: CallScope, value: unknown): { digest: string; bytes: number } {
  return digestJson(agentKey, scope, canonicalJson(value));
}

/** `digestValue`, for a value that is already in canonical JSON. */
export function digestJson(agentKey: Uint8Array, scope: CallScope, json: string): { digest: string; bytes: number } {
  const context = `value-key v1\0${scope.sessionId ?? ""}\0${scope.callId ?? ""}\0`;
  const key = bytesOf(hmac(agentKey, context, json, "binary"));
  return { digest: keyedDigest(key, json), bytes: Buffer.byteLength(json) };
}

export function keyedDigest(key: Uint8Array, data: string | Uint8Array): string {
  return `hmac-sha256:${hmac(key, "", data, "base64url")}`;
}

/** `keyedDigest`, for data that is too large to hold at once. */
export async function keyedDigestOfSteps(key: Uint8Array, steps: AsyncIterable<Uint8Array>): Promise<string> {
  const digest = createHmac("sha256", key);
  for await (const step of steps) digest.update(step);
  return `hmac-sha256:${digest.digest("base64url")}`;
}

/** For what is no secret, such as a policy file. */
export function plainDigest(data: string | Uint8Array): string {
  return `sha256:${hash("sha256", data, "base64url")}`;
}

/** The source digest of an event that was reduced from `source`, which may hold content. */
export function digestSource(agentKey: Uint8Array, source: string | Uint8Array): Uint8Array {
  return bytesOf(`\x02${hmac(agentKey, "source v1\0", source, "binary")}`);
}

/** A batch of events names the same session many times in a row. */
let lastSession = { origin: "", id: "", pseudonym: "" };

/** The pseudonym of a raw session id. A pseudonym is returned as it is. */
export function sessionPseudonym(origin: string, id: string): string {
  if (id !== lastSession.id || origin !== lastSession.origin || !lastSession.pseudonym)
    lastSession = { origin, id, pseudonym: sessionPseudonymWith((text) => hash("sha256", text), origin, id) };
  return lastSession.pseudonym;
}

/** What a joined machine's session pseudonyms derive from, so that two machines can use the same raw id. */
export function machineOrigin(origin: string, machine: string): string {
  return `${origin}/${machine}`;
}

/** An id that is the same whenever its parts are, such as an action id from a session and a call id. */
export function derivedId(prefix: string, ...parts: readonly (string | number)[]): string {
  return `${prefix}_${hash("sha256", JSON.stringify(parts)).slice(0, 32)}`;
}

/** For a text as short as a hash, this is quicker than `Buffer.from(text, "latin1")`. */
function bytesOf(latin1: string): Buffer {
  const bytes = Buffer.allocUnsafe(latin1.length);
  for (let place = 0; place < latin1.length; place += 1) bytes[place] = latin1.charCodeAt(place);
  return bytes;
}
