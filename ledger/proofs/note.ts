// C2SP signed-note: a text, a blank line, then one line for each signature.
import { fromBase64, toBase64 } from "../../proto/base64.js";
import { LedgerError } from "../../proto/errors.js";
import { concat, type Primitives, sameBytes, utf8 } from "./primitives.js";

/** A public key with its name, as `<name>+<id>+<key>` spells it. */
export interface Verifier {
  readonly text: string;
  readonly name: string;
  readonly id: Uint8Array;
  readonly algorithm: number;
  readonly publicKey: Uint8Array;
}

export interface Signer {
  readonly verifier: Verifier;
  sign(message: Uint8Array): Uint8Array;
}

export interface Note {
  /** Ends with a newline. Nothing in it is to be believed until a signature has been checked. */
  readonly text: string;
  readonly signatures: readonly { name: string; id: Uint8Array; signature: Uint8Array }[];
}

export const ed25519Algorithm = 1;
const maxSignatures = 100;
// biome-ignore lint/suspicious/noControlCharactersInRegex: the format forbids them
const forbidden = /[\x00-\x09\x0b-\x1f]/;

export function makeVerifier(
  crypto: Primitives,
  name: string,
  publicKey: Uint8Array,
  algorithm = ed25519Algorithm,
): Verifier {
  const key = concat([algorithm], publicKey);
  const id = crypto.sha256(concat(utf8(`${name}\n`), key)).slice(0, 4);
  const hex = Array.from(id, (byte) => byte.toString(16).padStart(2, "0")).join("");
  return { text: `${name}+${hex}+${toBase64(key)}`, name, id, algorithm, publicKey };
}

export function parseVerifier(crypto: Primitives, text: string, algorithm = ed25519Algorithm): Verifier {
  // The base64 part may hold "+" too, so only the first two divide.
  const [, name = "", encoded = ""] = /^([^\s+]+)\+[0-9a-f]{8}\+(\S+)$/.exec(text.trim()) ?? [];
  const key = fromBase64(encoded);
  const verifier = key?.length === 33 ? makeVerifier(crypto, name, key.slice(1), algorithm) : undefined;
  if (verifier?.text === text.trim()) return verifier;
  throw new LedgerError(
    "untrusted_key",
    'that is not a verifier key. Give the whole line that "ledger keys show" prints.',
  );
}

/** Signs a text, which ends with a newline. */
export function signNote(text: string, signers: readonly Signer[]): string {
  const message = utf8(text);
  return `${text}\n${signers.map(({ verifier, sign }) => signatureLine(verifier, sign(message))).join("")}`;
}

export function signatureLine({ name, id }: Verifier, signature: Uint8Array): string {
  return `— ${name} ${toBase64(concat(id, signature))}\n`;
}

/** A note with only these keys' signatures, one each. */
export function signedBy(signed: string, keys: readonly Verifier[]): string {
  const note = parseNote(signed);
  const lines = keys.flatMap((key) =>
    signaturesBy(note, key)
      .slice(0, 1)
      .map((bytes) => signatureLine(key, bytes)),
  );
  return `${note.text}\n${[...new Set(lines)].join("")}`;
}

export function parseNote(note: string): Note {
  const divide = note.lastIndexOf("\n\n");
  const lines = note.slice(divide + 2, -1).split("\n");
  if (
    divide < 0 ||
    !note.endsWith("\n") ||
    forbidden.test(note) ||
    !note.isWellFormed() ||
    lines.length > maxSignatures
  ) {
    throw malformed();
  }
  const signatures = lines.map((line) => {
    const [, name, encoded = ""] = /^— ([^\s+]+) (\S+)$/.exec(line) ?? [];
    const bytes = fromBase64(encoded);
    if (name === undefined || bytes === undefined || bytes.length < 5) throw malformed();
    return { name, id: bytes.slice(0, 4), signature: bytes.slice(4) };
  });
  return { text: note.slice(0, divide + 1), signatures };
}

/** The note's signatures that claim to be by this key. */
export function signaturesBy(note: Note, verifier: Verifier): Uint8Array[] {
  return note.signatures
    .filter(({ name, id }) => name === verifier.name && sameBytes(id, verifier.id))
    .map(({ signature }) => signature);
}

/** Returns a note's text once it is shown to be signed by `verifier`. `what` names it in an error. */
export function openNote(crypto: Primitives, signed: string, verifier: Verifier, what: string): string {
  const note = parseNote(signed);
  const signatures = signaturesBy(note, verifier);
  if (signatures.length === 0) {
    throw new LedgerError(
      "untrusted_key",
      `${what} is not signed by the key ${verifier.text}. Check that it is from this log.`,
    );
  }
  const message = utf8(note.text);
  if (
    signatures.every(
      (signature) => signature.length === 64 && crypto.verifyEd25519(signature, message, verifier.publicKey),
    )
  ) {
    return note.text;
  }
  throw new LedgerError("tampered", `the signature on ${what} does not hold. It was changed after signing.`);
}

function malformed(): LedgerError {
  return new LedgerError("tampered", "a signed note is malformed. It was changed or cut after signing.");
}
