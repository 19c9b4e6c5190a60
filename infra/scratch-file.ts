// A temporary file for content that is too large for memory. It has no name, and it is encrypted with a key that
// exists only in this process, so the content is gone when the file is closed or the process dies.
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import { read } from "node:fs";
import { type FileHandle, open, unlink } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";

/** What another thread needs to read a scratch file, for as long as its owner keeps it open. */
export interface ScratchAccess {
  readonly descriptor: number;
  readonly key: Uint8Array;
  readonly length: number;
}

const algorithm = "aes-256-ctr";
/** Each key encrypts one file, so the counter can start at zero. */
const firstCounter = Buffer.alloc(16);
const readBytes = 64 * 1024;

export class ScratchFile {
  readonly #file: FileHandle;
  readonly #key = randomBytes(32);
  readonly #cipher = createCipheriv(algorithm, this.#key, firstCounter);
  #length = 0;

  private constructor(file: FileHandle) {
    this.#file = file;
  }

  static async create(folder: string): Promise<ScratchFile> {
    const path = join(folder, `scratch-${randomBytes(8).toString("hex")}`);
    const file = await open(path, "wx+", 0o600);
    await unlink(path);
    return new ScratchFile(file);
  }

  /** Await each call before the next. After a failure, the file can still be read but not added to. */
  async append(bytes: Uint8Array): Promise<void> {
    await this.#file.appendFile(this.#cipher.update(bytes));
    this.#length += bytes.length;
  }

  /** Reads it from the start. Reading fails once the file is closed. */
  read(): AsyncGenerator<Buffer> {
    return decrypted(this.access, (buffer, at) => this.#file.read(buffer, 0, buffer.length, at));
  }

  get access(): ScratchAccess {
    return { descriptor: this.#file.fd, key: this.#key, length: this.#length };
  }

  close(): Promise<void> {
    return this.#file.close();
  }
}

/** Reads a scratch file that belongs to another thread. */
export function readScratch(access: ScratchAccess): AsyncGenerator<Buffer> {
  return decrypted(access, (buffer, at) => promisify(read)(access.descriptor, buffer, 0, buffer.length, at));
}

async function* decrypted(
  { key, length }: ScratchAccess,
  readAt: (buffer: Buffer, at: number) => Promise<{ bytesRead: number }>,
): AsyncGenerator<Buffer> {
  const decipher = createDecipheriv(algorithm, key, firstCounter);
  const buffer = Buffer.allocUnsafe(readBytes);
  for (let at = 0; at < length; ) {
    const { bytesRead } = await readAt(buffer.subarray(0, length - at), at);
    if (bytesRead === 0) throw new Error("a scratch file is shorter than what was written to it");
    at += bytesRead;
    yield decipher.update(buffer.subarray(0, bytesRead));
  }
}
