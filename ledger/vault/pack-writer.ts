import { createHash, randomBytes } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { ScratchFile } from "../../infra/scratch-file.js";
import { hasCode } from "../../proto/errors.js";
import { agreedKey, newKeyPair } from "./cipher.js";
import { writtenDigest } from "./digest.js";
import { packHeading } from "./pack.js";
import { deflatedStretch, encodeLargePart, encodePart, type Label } from "./part.js";
import { SharedChunks, unshared } from "./sharing.js";

/** These bound the time that a read takes, the writer's memory, and how long sharing can put off an expiry. */
const full = { parts: 10_000, bytes: 256 * 1024 * 1024, chunks: 100_000, millis: 86_400_000 };

const appending = fs.constants.O_WRONLY | fs.constants.O_APPEND;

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

  /** About how much memory it takes to remember what its parts can share. */
  get memoryBytes(): number {
    return this.#shared.memoryBytes;
  }

  /** Says whether it took the part. If not, the pack is full or an erasure has closed it. */
  append(label: Label, salt: Buffer, bytes: Buffer, share: boolean): boolean {
    if (!this.#beginPart(label.storedAt)) return false;
    const descriptor = this.#descriptor ?? this.#open(`${this.stem}.open`);
    if (descriptor === undefined) return false;
    const number = this.#parts++;
    const recipe = share ? this.#shared.begin(number) : unshared();
    const fresh = recipe.add(bytes);
    const { steps, relatedParts } = recipe.end();
    const part = encodePart(this.#key, number, related(label, relatedParts), salt, { steps, fresh });
    fs.writeFileSync(descriptor, part);
    this.#bytes += part.length;
    return this.#endPart();
  }

  /** `append`, for content that comes in stretches. It returns the content's digest if it took the part. */
  async appendLarge(
    label: Omit<Label, "digest">,
    salt: Buffer,
    stretches: AsyncIterable<Buffer>,
    { share, scratchFolder }: { share: boolean; scratchFolder: string },
  ): Promise<string | undefined> {
    if (!this.#beginPart(label.storedAt) || !fs.existsSync(`${this.stem}.open`)) return undefined;
    const number = this.#parts++;
    const recipe = share ? this.#shared.begin(number) : unshared();
    const hash = createHash("sha256").update(salt);
    // A part starts with its length and its digest, so its new bytes wait in a file until those are known.
    const fresh = await ScratchFile.create(scratchFolder);
    let file: fs.promises.FileHandle | undefined;
    try {
      for await (const stretch of stretches) {
        hash.update(stretch);
        await fresh.append(deflatedStretch(recipe.add(stretch)));
      }
      const { steps, relatedParts } = recipe.end();
      const whole = related({ ...label, digest: writtenDigest(hash.digest()) }, relatedParts);
      file = await fs.promises.open(`${this.stem}.open`, appending);
      for await (const bytes of encodeLargePart(this.#key, number, whole, salt, { steps, fresh })) {
        await file.appendFile(bytes);
        this.#bytes += bytes.length;
      }
      return this.#endPart() ? whole.digest : undefined;
    } catch (error) {
      if (hasCode(error, "ENOENT")) return undefined;
      throw error;
    } finally {
      await Promise.all([fresh.close(), file?.close()]);
    }
  }

  /** Says whether there is room for a part. If so, the pack takes no other until `#endPart`. */
  #beginPart(now: number): boolean {
    if (this.#ended || now - this.#startedAt >= full.millis || this.#parts >= full.parts) return false;
    if (this.#bytes >= full.bytes || this.#shared.size >= full.chunks) return false;
    // Nothing may follow a write that failed: it could be torn, and its nonce is spent.
    this.#ended = true;
    return true;
  }

  /** Says whether the part is safe. An erasure that began meanwhile may take the chunks that it copies. */
  #endPart(): boolean {
    this.#ended = !fs.existsSync(`${this.stem}.open`);
    return !this.#ended;
  }

  /** The file stays open only for the parts that are stored in one go. */
  #open(path: string): number | undefined {
    try {
      this.#descriptor = fs.openSync(path, appending);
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

function related(label: Label, relatedParts: readonly number[]): Label {
  return relatedParts.length > 0 ? { ...label, relatedParts } : label;
}
