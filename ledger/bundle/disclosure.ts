// Vault content in a bundle. It follows its entry in pieces, and is believed only if it matches that entry's digest.
import { fromBase64 } from "../../proto/base64.js";
import type { Entry } from "../../proto/entry.js";
import { LedgerError } from "../../proto/errors.js";
import type { Primitives } from "../proofs/primitives.js";
import { type Content, contentHolds } from "../vault/digest.js";
import { type ContentLine, damagedLine } from "./lines.js";

/** The most that the vault can be set to keep of one part. */
const maxContentBytes = 256 * 1024 * 1024;

export type OnContent = (entry: Entry, content: Content, bytes: Uint8Array) => unknown;

/** Checks a bundle's content lines. It holds one part at a time, of the size that the proved entry gives. */
export class Disclosures {
  /** Of the parts that the entries refer to, how many came and matched. */
  readonly counts = { referenced: 0, disclosed: 0 };
  readonly #crypto: Primitives;
  readonly #onContent: OnContent | undefined;
  #entry: Entry | undefined;
  #unseen: Content[] = [];
  #open: { content: Content; salt: string; bytes: Uint8Array; filled: number } | undefined;

  constructor(crypto: Primitives, onContent?: OnContent) {
    this.#crypto = crypto;
    this.#onContent = onContent;
  }

  /** Ends one entry's content, and starts the next one's. */
  next(entry?: Entry): void {
    if (this.#open) throw this.#mismatch();
    this.#entry = entry;
    this.#unseen = [...(entry?.event.content ?? [])];
    this.counts.referenced += this.#unseen.length;
  }

  add(line: ContentLine, number: number): void {
    this.#open ??= this.#start(line, number);
    const open = this.#open;
    const { content, salt, bytes } = open;
    const piece = fromBase64(line.data);
    if (!piece || line.digest !== content.digest || line.salt !== salt || open.filled + piece.length > bytes.length)
      throw this.#mismatch();
    bytes.set(piece, open.filled);
    open.filled += piece.length;
    if (open.filled < bytes.length) return;
    if (!this.#entry || !contentHolds(this.#crypto, content, fromBase64(salt) ?? new Uint8Array(), bytes))
      throw this.#mismatch();
    this.#open = undefined;
    this.counts.disclosed += 1;
    this.#onContent?.(this.#entry, content, bytes);
  }

  #start({ digest, salt }: ContentLine, number: number) {
    const place = this.#unseen.findIndex((content) => content.digest === digest);
    const [content] = place < 0 ? [] : this.#unseen.splice(place, 1);
    if (content?.bytes === undefined || content.bytes > maxContentBytes)
      throw damagedLine(number, "holds content that the entry before it does not name");
    return { content, salt, bytes: new Uint8Array(content.bytes), filled: 0 };
  }

  #mismatch(): LedgerError {
    return new LedgerError(
      "tampered",
      `the content of entry ${this.#entry?.index} does not match its digest in the log. It was changed or cut.`,
    );
  }
}
