import { randomBytes } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { hasCode } from "../../proto/errors.js";
import { agreedKey, newKeyPair } from "./cipher.js";
import { packHeading } from "./pack.js";
import { encodePart, type Label } from "./part.js";
import { SharedChunks } from "./sharing.js";

/** These bound the time that a read takes, the writer's memory, and how long sharing can put off an expiry. */
const full = { parts: 10_000, bytes: 256 * 1024 * 1024, chunks: 100_000, millis: 86_400_000 };

/** Appends to one new pack. */
export class PackWriter {
  readonly stem: string;
  readonly #key: Buffer;
  readonly #shared = new SharedChunks();
  readonly #startedAt: number;
  #parts = 0;
  #bytes = 0;
  #ended = false;
  #descriptor: number | undefined;

  constructor(folder: string, vaultKey: Buffer, now: number) {
    const { publicKey, privateKey } = newKeyPair();
    this.#key = agreedKey(privateKey, vaultKey);
    this.#startedAt = now;
    this.stem = join(folder, `${now}-${randomBytes(8).toString("hex")}`);
    fs.mkdirSync(folder, { recursive: true, mode: 0o700 });
    fs.writeFileSync(`${this.stem}.open`, Buffer.concat([packHeading, publicKey]), { mode: 0o600, flag: "wx" });
  }

  /** Says whether it took the part. If not, the pack is full or an erasure has closed it. */
  append(label: Label, salt: Buffer, bytes: Buffer, share: boolean): boolean {
    const isOld = label.storedAt - this.#startedAt >= full.millis;
    if (this.#ended || isOld || this.#parts >= full.parts) return false;
    if (this.#bytes >= full.bytes || this.#shared.size >= full.chunks) return false;
    const path = `${this.stem}.open`;
    // Nothing may follow a write that failed: it could be torn, and its nonce is spent.
    this.#ended = true;
    const descriptor = this.#descriptor ?? this.#open(path);
    if (descriptor === undefined) return false;
    const number = this.#parts++;
    const recipe = share ? this.#shared.add(number, bytes) : undefined;
    const relatedParts = recipe?.relatedParts.length ? recipe.relatedParts : undefined;
    const whole = recipe ?? { steps: [[bytes.length]], fresh: bytes };
    const part = encodePart(this.#key, number, { ...label, relatedParts }, salt, whole);
    fs.writeFileSync(descriptor, part);
    this.#bytes += part.length;
    // An erasure that began meanwhile may take the chunks that this part copies.
    this.#ended = !fs.existsSync(path);
    return !this.#ended;
  }

  /** The file stays open only for the parts that are stored in one go. */
  #open(path: string): number | undefined {
    try {
      this.#descriptor = fs.openSync(path, fs.constants.O_WRONLY | fs.constants.O_APPEND);
    } catch (error) {
      if (hasCode(error, "ENOENT")) return undefined;
      throw error;
    }
    const descriptor = this.#descriptor;
    queueMicrotask(() => {
      this.#descriptor = undefined;
      fs.closeSync(descriptor);
    });
    return descriptor;
  }
}
