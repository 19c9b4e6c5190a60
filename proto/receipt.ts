import { type ErrorCode, LedgerError } from "./errors.js";
import { numberOf } from "./fields.js";
import { evidence } from "./generated/wire.js";

/** An event is in the log: new (201), or from before (200). */
export interface Logged {
  readonly status: number;
  readonly index: number;
}

/** An event is not in the log, and why. */
export interface Refused {
  readonly status: number;
  readonly code: ErrorCode;
  readonly message: string;
}

export type Result = Logged | Refused;

/** The answer to a frame: each event's result, and a signed checkpoint that covers every index. */
export interface Receipt {
  readonly checkpoint: string;
  readonly results: readonly Result[];
}

export function isLogged(result: Result): result is Logged {
  return "index" in result;
}

/** Throws the first refusal among the results. */
export function requireLogged(results: readonly Result[]): Logged[] {
  return results.map((result) => {
    if (isLogged(result)) return result;
    throw LedgerError.from(result.code, result.message);
  });
}

export function refused(error: unknown): Refused {
  const { status, code, message } = LedgerError.of(error);
  return { status, code, message };
}

export function encodeReceipt({ checkpoint, results }: Receipt): Uint8Array {
  return evidence.v1.Receipt.encode({
    checkpoint,
    statuses: results.map((result) => result.status),
    indexes: results.map((result) => (isLogged(result) ? result.index : 0)),
    refusals: results.every(isLogged)
      ? []
      : results.flatMap((result, position) => (isLogged(result) ? [] : [{ ...result, position }])),
  }).finish();
}

export function encodeFrameRefusal(error: unknown): Uint8Array {
  return evidence.v1.Receipt.encode({ frameRefusal: refused(error) }).finish();
}

/** Decodes a receipt. Throws the refusal if the frame as a whole was refused. */
export function decodeReceipt(bytes: Uint8Array): Receipt {
  const wire = evidence.v1.Receipt.decode(bytes);
  if (wire.frameRefusal) throw LedgerError.from(wire.frameRefusal.code, wire.frameRefusal.message);
  const results: Result[] = wire.statuses.map((status, place) => ({
    status,
    index: numberOf(wire.indexes[place] ?? 0),
  }));
  for (const { position, code, message } of wire.refusals)
    results[position ?? 0] = refused(LedgerError.from(code, message));
  return { checkpoint: wire.checkpoint, results };
}
