import { hash } from "node:crypto";
import { canonicalJson } from "../../proto/canonical-json.js";

/** Past this many members the rest is a marker, so that a vast or much-shared value cannot stall the agent. */
const maxMembers = 1_000_000;

/** The text that an input or output is digested as. It takes any value, and never throws. */
export function contentJson(value: unknown): string {
  let members = 0;
  try {
    return canonicalJson(value, (object) => {
      members += Array.isArray(object) ? object.length + 1 : 1;
      return members > maxMembers ? "[too large]" : standIn(object);
    });
  } catch {
    // A getter or `toJSON` threw, or the text outgrew a string.
    return '"[unreadable]"';
  }
}

/** JSON would write each of these as `{}`, or as one number for each byte. */
function standIn(value: object): unknown {
  if (Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype) return value;
  if (ArrayBuffer.isView(value)) return bytes(Buffer.from(value.buffer, value.byteOffset, value.byteLength));
  if (value instanceof ArrayBuffer) return bytes(Buffer.from(value));
  if (value instanceof Map || value instanceof Set) return [...value];
  if (value instanceof Error) return { name: value.name, message: value.message };
  return value instanceof RegExp || value instanceof URLSearchParams ? String(value) : value;
}

function bytes(data: Buffer): object {
  return { bytes: data.length, sha256: hash("sha256", data) };
}
