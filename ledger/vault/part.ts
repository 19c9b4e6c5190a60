// One piece of content in a pack: two lengths, a label in the clear, then the sealed body.
// The body is the salt, then the recipe's steps and the new bytes, deflated.
import { constants, deflateRawSync, inflateRawSync } from "node:zlib";
import type { ScratchFile } from "../../infra/scratch-file.js";
import { seal, sealSteps, tagBytes, unseal } from "./cipher.js";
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
  const plain = Buffer.concat([stepsLine(recipe.steps), recipe.fresh]);
  const labelBytes = encodeLabel(label);
  const body = seal(key, number, Buffer.concat([salt, deflated(plain)]), labelBytes);
  return Buffer.concat([lengthsOf(labelBytes, body.length), labelBytes, body]);
}

/** `encodePart`, for new bytes that are in a file. Each stretch of them has been through `deflatedStretch`. */
export async function* encodeLargePart(
  key: Buffer,
  number: number,
  label: Label,
  salt: Buffer,
  { steps, fresh }: { steps: Recipe["steps"]; fresh: ScratchFile },
): AsyncGenerator<Buffer> {
  const opening = Buffer.concat([salt, deflatedStretch(stepsLine(steps))]);
  const lastBlock = deflateRawSync("");
  async function* read(): AsyncGenerator<Buffer> {
    yield opening;
    yield* fresh.read();
    yield lastBlock;
  }
  const labelBytes = encodeLabel(label);
  const bodyBytes = tagBytes + opening.length + fresh.access.length + lastBlock.length;
  yield Buffer.concat([lengthsOf(labelBytes, bodyBytes), labelBytes]);
  yield* sealSteps(key, number, read, labelBytes);
}

/** Deflate blocks that end on a byte and are not the last, so that stretches can be joined into one stream. */
export function deflatedStretch(plain: Buffer): Buffer {
  return deflateRawSync(plain, { level: 3, finishFlush: constants.Z_SYNC_FLUSH });
}

function stepsLine(steps: Recipe["steps"]): Buffer {
  return Buffer.from(`${JSON.stringify(steps)}\n`);
}

function encodeLabel({ relatedParts: kin, ...rest }: Label): Buffer {
  return Buffer.from(JSON.stringify({ ...rest, kin } satisfies StoredLabel));
}

function lengthsOf(labelBytes: Buffer, bodyBytes: number): Buffer {
  const lengths = Buffer.allocUnsafe(lengthsBytes);
  lengths.writeUInt32BE(labelBytes.length, 0);
  lengths.writeUInt32BE(bodyBytes, 4);
  return lengths;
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
