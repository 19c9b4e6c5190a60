import { randomBytes } from "node:crypto";
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { LRUCache } from "lru-cache";
import { createOnce, syncPath } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import { hasCode } from "../../proto/errors.js";
import { native } from "../keys/native.js";
import { type Content, contentDigest, saltBytes } from "./digest.js";
import { expiresAsDetails } from "./expiry.js";
import { ensureVaultKey, passphraseVariable } from "./key.js";
import { folderOf, type Owner } from "./pack.js";
import { PackWriter } from "./pack-writer.js";
import type { Label } from "./part.js";
import { Redactor, redact, redactStretches } from "./redact.js";

/** The `vault` section of the configuration. */
export interface VaultSettings {
  readonly capture: boolean;
  readonly maxMegabytes: number;
  readonly keepDays?: number | undefined;
}

export interface StoreOptions {
  /** Known secrets, such as the lease and the vendor key. */
  readonly secrets?: readonly string[];
  /** Finds the pieces of a text that the content spells out bit by bit, as a model's stream does. */
  readonly pieces?: RegExp | undefined;
  /** Share chunks with the session's other parts that do, as suits a conversation that is sent again. */
  readonly share?: boolean;
  /** It is a name, which redaction could only spoil. */
  readonly verbatim?: boolean;
  /** The caller has already had to cut it short. */
  readonly truncated?: boolean;
}

/** Output that arrives over time, and is stored in pieces. Each piece needs an event that carries its reference. */
export interface ContentStream {
  write(chunk: Uint8Array): void;
  /** How many redacted bytes wait for `take`. */
  readonly waitingBytes: number;
  /** Stores what waits, if anything does. An unfinished line is held back. */
  take(): Content | undefined;
  /** Stores all the rest, if there is any. */
  end(): Content | undefined;
}

/** Opens the vault for capture, in any process and locked or not. Gives nothing if capture is off. */
export function openVault(home: Home, settings: VaultSettings): VaultWriter | undefined {
  return settings.capture ? new VaultWriter(home, settings.maxMegabytes * 1024 * 1024) : undefined;
}

/** What to tell a person about capture. Only the first call in a home gets it. */
export function firstCaptureNotice(home: Home, { capture }: VaultSettings): string | undefined {
  const marker = join(home.vault, "announced");
  if (!capture || existsSync(marker) || !createOnce(marker, "")) return undefined;
  return `Model calls and process output are kept, redacted and encrypted, in ${home.vault}. Set vault.capture or vault.keepDays in ${home.config} to change that.`;
}

/** Its methods throw if the disk fails. The event should then be logged without content. */
export class VaultWriter {
  readonly #home: Home;
  readonly #maxBytes: number;
  /** A session whose pack has been forgotten starts another, which shares nothing with it. */
  readonly #packs = new LRUCache<string, PackWriter>({ max: 128, maxSize: 24 * 1024 * 1024 });
  #unsynced = new Set<string>();
  #syncing: Promise<unknown> = Promise.resolve();

  constructor(home: Home, maxBytes: number) {
    this.#home = home;
    this.#maxBytes = maxBytes;
  }

  /** Redacts and stores content, and returns the reference for its event. */
  store(owner: Owner, role: string, data: Uint8Array | string, options: StoreOptions = {}): Content {
    const redacted = options.verbatim ? Buffer.from(data) : redact(data, options.secrets, options.pieces);
    const truncated = options.truncated || redacted.length > this.#maxBytes;
    return this.#keep(owner, role, redacted.subarray(0, this.#maxBytes), { ...options, truncated });
  }

  /** `store`, for content that is too large to hold. `read` gives it from the start, and may be called again. */
  async storeLarge(
    owner: Owner,
    role: string,
    read: () => AsyncIterable<Buffer>,
    { secrets, pieces, share = false, truncated }: Omit<StoreOptions, "verbatim"> = {},
  ): Promise<Content> {
    const maxBytes = this.#maxBytes;
    let seen = 0;
    async function* kept(): AsyncGenerator<Buffer> {
      seen = 0;
      for await (const stretch of redactStretches(read(), secrets, pieces)) {
        yield stretch.subarray(0, maxBytes - seen);
        seen += stretch.length;
        if (seen > maxBytes) return;
      }
    }
    const [salt, label] = [randomBytes(saltBytes), labelOf(owner, role)];
    let pack = this.#packs.get(scopeOf(owner));
    for (;;) {
      const digest = await pack?.appendLarge(label, salt, kept(), { share, scratchFolder: this.#home.vault });
      if (pack && digest) {
        this.#wroteTo(pack, owner);
        return { role, digest, bytes: Math.min(seen, maxBytes), truncated: truncated || seen > maxBytes || undefined };
      }
      pack = this.#newPack(owner, label.storedAt);
    }
  }

  stream(owner: Owner, role: string, secrets: readonly string[] = []): ContentStream {
    const redactor = new Redactor(secrets);
    let waiting: Buffer[] = [];
    let [waitingBytes, room] = [0, this.#maxBytes];
    let overflow: "none" | "unsaid" | "said" = "none";
    const add = (safe: Buffer): void => {
      if (overflow !== "none") return;
      const kept = safe.subarray(0, room);
      if (kept.length < safe.length) overflow = "unsaid";
      if (kept.length > 0) waiting.push(kept);
      waitingBytes += kept.length;
      room -= kept.length;
    };
    const take = (): Content | undefined => {
      const truncated = overflow === "unsaid";
      if (waitingBytes === 0 && !truncated) return undefined;
      const bytes = Buffer.concat(waiting);
      [waiting, waitingBytes] = [[], 0];
      if (truncated) overflow = "said";
      return this.#keep(owner, role, bytes, { truncated });
    };
    return {
      write: (chunk) => void (overflow === "none" && add(redactor.write(chunk))),
      get waitingBytes() {
        return waitingBytes;
      },
      take,
      end() {
        add(redactor.end());
        return take();
      },
    };
  }

  /** Makes all that was stored so far survive a power cut. Await it before logging the references. */
  async sync(): Promise<void> {
    const paths = [...this.#unsynced];
    this.#unsynced = new Set();
    const synced = paths.map((path) =>
      // An erasure syncs the pack that it renames.
      syncPath(path).catch((error: unknown) => (hasCode(error, "ENOENT") ? undefined : Promise.reject(error))),
    );
    const all = Promise.all([this.#syncing, ...synced]);
    this.#syncing = all.then(
      () => {},
      () => {},
    );
    await all;
  }

  #keep(owner: Owner, role: string, bytes: Buffer, { share = false, truncated }: StoreOptions): Content {
    const salt = randomBytes(saltBytes);
    const digest = contentDigest(native, salt, bytes);
    const label = { ...labelOf(owner, role), digest };
    let pack = this.#packs.get(scopeOf(owner));
    while (!pack?.append(label, salt, bytes, share)) pack = this.#newPack(owner, label.storedAt);
    this.#wroteTo(pack, owner);
    return { role, digest, bytes: bytes.length, truncated: truncated || undefined };
  }

  #newPack(owner: Owner, now: number): PackWriter {
    const { publicKey } = ensureVaultKey(this.#home, process.env[passphraseVariable]);
    const pack = new PackWriter(folderOf(this.#home, owner), publicKey, now);
    this.#unsynced.add(dirname(pack.stem)).add(this.#home.vault);
    return pack;
  }

  #wroteTo(pack: PackWriter, owner: Owner): void {
    this.#unsynced.add(`${pack.stem}.open`);
    // The cache takes a value's size only when the value is new to it.
    this.#packs.delete(scopeOf(owner));
    this.#packs.set(scopeOf(owner), pack, { size: 1 + pack.memoryBytes });
  }
}

function scopeOf({ sessionId, actionId }: Owner): string {
  return sessionId || `action ${actionId}`;
}

function labelOf({ actionId }: Owner, role: string): Omit<Label, "digest"> {
  return { actionId, storedAt: Date.now(), details: expiresAsDetails(role) ? 1 : undefined };
}
