// C2SP tlog-cosignature, for Ed25519: a witness's timestamped signature line on a checkpoint.
import { LedgerError } from "../../proto/errors.js";
import { parseNote, parseVerifier, type Signer, signatureLine, signaturesBy, type Verifier } from "../proofs/note.js";
import { concat, type Primitives, utf8 } from "../proofs/primitives.js";

export const cosignatureAlgorithm = 4;
/** The last second of the year 9999. */
const maxSeconds = 253_402_300_799;

export interface Cosignature {
  /** When the witness signed, by its own clock. */
  readonly time: string;
  readonly line: string;
}

/** A witness that a verdict rests on, as JSON output shows it. */
export interface Witnessed {
  readonly name: string;
  readonly key: string;
  readonly cosignedAt: string;
}

export function parseWitnessKey(crypto: Primitives, text: string): Verifier {
  try {
    return parseVerifier(crypto, text, cosignatureAlgorithm);
  } catch {
    throw new LedgerError(
      "usage",
      'that is not a witness\'s Ed25519 cosignature key. Give the whole key that "ledger witness serve", or the other witness, prints.',
    );
  }
}

/** The signature line with which a witness vouches for a checkpoint's text. */
export function cosign(text: string, witness: Signer, seconds: number): string {
  const timestamp = new Uint8Array(8);
  new DataView(timestamp.buffer).setBigUint64(0, BigInt(seconds));
  return signatureLine(witness.verifier, concat(timestamp, witness.sign(messageOf(text, seconds))));
}

/** The witness's cosignature on a checkpoint, if it has one. One that does not hold is an error. */
export function cosignatureIn(crypto: Primitives, signed: string, witness: Verifier): Cosignature | undefined {
  const note = parseNote(signed);
  const [first] = signaturesBy(note, witness).map((bytes) => {
    const seconds = bytes.length === 72 ? Number(new DataView(bytes.buffer, bytes.byteOffset).getBigUint64(0)) : 0;
    const isTime = seconds > 0 && seconds <= maxSeconds;
    if (isTime && crypto.verifyEd25519(bytes.subarray(8), messageOf(note.text, seconds), witness.publicKey))
      return { time: new Date(seconds * 1000).toISOString(), line: signatureLine(witness, bytes) };
    throw new LedgerError(
      "tampered",
      `the cosignature of ${witness.name} does not hold. It was changed after signing.`,
    );
  });
  return first;
}

export function requireCosignature(crypto: Primitives, signed: string, witness: Verifier, remedy: string): Witnessed {
  const cosignature = cosignatureIn(crypto, signed, witness);
  if (cosignature) return { name: witness.name, key: witness.text, cosignedAt: cosignature.time };
  throw new LedgerError("untrusted_key", `the witness ${witness.name} has not cosigned this checkpoint. ${remedy}.`);
}

export function describeWitnessed({ name, cosignedAt }: Witnessed): string {
  return `the witness ${name} cosigned this history at ${cosignedAt}`;
}

function messageOf(text: string, seconds: number): Uint8Array {
  return utf8(`cosignature/v1\ntime ${seconds}\n${text}`);
}
