// One piece of content in a pack: two lengths, a label in the clear, then the sealed body.
// The body is the salt, then the recipe's steps and the new bytes, deflated.
import { deflateRawSync, inflateRawSync } from "node:zlib";
import { seal, unseal } from "./cipher.js";
import { saltBytes } from "./digest.js";
import type { Recipe } from "./sharing.js";

/** What an erasure must know while the vault is locked. The log says as much already. */
export interface Label {
  readonly actionId: string;
  readonly digest: string;
  /** Milliseconds since 1970. */
  readonly storedAt: number;
  /** Set for details and prompts, which expire on their own. */
  readonly details?: 1 | undefined;
  /** Earlier parts of the pack that this one shares chunks with. */
  readonly relatedParts?: readonly number[] | undefined;
}

/** A label as a pack holds it, where `relatedParts` has a shorter name. */
export type StoredLabel = Omit<Label, "relatedParts"> & { readonly kin?: Label["relatedParts"] };

export const lengthsBytes = 8;

export function encodePart(key: Buffer, number: number, label: Label, salt: Buffer, recipe: Recipe): Buffer {
  const plain = Buffer.concat([Buffer.from(`${JSON.stringify(recipe.steps)}\n`), recipe.fresh]);
  const { relatedParts: kin, ...rest } = label;
  const labelBytes = Buffer.from(JSON.stringify({ ...rest, kin } satisfies StoredLabel));
  const body = seal(key, number, Buffer.concat([salt, deflated(plain)]), labelBytes);
  const lengths = Buffer.allocUnsafe(lengthsBytes);
  lengths.writeUInt32BE(labelBytes.length, 0);
  lengths.writeUInt32BE(body.length, 4);
  return Buffer.concat([lengths, labelBytes, body]);
}

/** Throws if the part has been changed or erased. */
export function decodePart(key: Buffer, number: number, part: Buffer): Recipe & { salt: Buffer } {
  const bodyStart = lengthsBytes + part.readUInt32BE(0);
  const opened = unseal(key, number, part.subarray(bodyStart), part.subarray(lengthsBytes, bodyStart));
  const plain = inflated(opened.subarray(saltBytes));
  const divide = plain.indexOf("\n");
  const steps = JSON.parse(plain.toString("latin1", 0, divide));
  return { salt: opened.subarray(0, saltBytes), steps, fresh: plain.subarray(divide + 1) };
}

function inflated(bytes: Buffer): Buffer {
  return bytes[0] === 1 ? bytes.subarray(5) : inflateRawSync(bytes);
}

/** Setting zlib up costs more than a short text saves, so that goes in one stored block (RFC 1951, 3.2.4). */
function deflated(plain: Buffer): Buffer {
  if (plain.length > 1024) return deflateRawSync(plain, { level: 3, memLevel: plain.length > 16_384 ? 8 : 4 });
  const block = Buffer.from([1, 0, 0, 0, 0]);
  block.writeUInt16LE(plain.length, 1);
  block.writeUInt16LE(plain.length ^ 0xffff, 3);
  return Buffer.concat([block, plain]);
}
