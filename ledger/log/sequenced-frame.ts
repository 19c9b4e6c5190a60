import { createHmac, timingSafeEqual } from "node:crypto";
import { encoded } from "../../proto/encoding.js";
import { numberOf } from "../../proto/fields.js";
import { evidence } from "../../proto/generated/wire.js";

/** Entries with their place in the log, as the journal and the log stream carry them. */
export interface SequencedFrame {
  readonly origin: string;
  readonly firstIndex: number;
  readonly previousRoot: Uint8Array;
  readonly entries: Uint8Array[];
}

/** Stays under a NATS server's default max_payload, with room for the last entry. */
export const sequencedFrameBytes = 900 * 1024;
const macBytes = 32;

export function sealFrame(frame: SequencedFrame, key: Uint8Array): Buffer {
  const sealed = encoded((writer) => {
    evidence.v1.SequencedFrame.encode(frame, writer);
    writer.raw(createHmac("sha256", key).update(writer.finish(true)).digest());
  });
  return Buffer.from(sealed.buffer, sealed.byteOffset, sealed.length);
}

/** Whether a holder of the home's key sealed these bytes. */
export function isAuthentic(sealed: Uint8Array, key: Uint8Array): boolean {
  if (sealed.length <= macBytes) return false;
  return timingSafeEqual(
    createHmac("sha256", key).update(sealed.subarray(0, -macBytes)).digest(),
    sealed.subarray(-macBytes),
  );
}

/** Decodes a frame without checking its seal: a reader checks the entries against a signed root instead. */
export function peekFrame(sealed: Uint8Array): SequencedFrame | undefined {
  try {
    const body = Buffer.from(sealed.buffer, sealed.byteOffset, sealed.length - macBytes);
    const { origin, firstIndex, previousRoot, entries } = evidence.v1.SequencedFrame.decode(body);
    return entries.every((entry) => entry.length <= 0xffff)
      ? { origin, firstIndex: numberOf(firstIndex), previousRoot, entries }
      : undefined;
  } catch {
    return undefined;
  }
}
