// Stores a machine's encrypted content in the vault. Each of its packs is copied here, under a name that includes the
// machine's id.
import fs from "node:fs";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import { createOnce, syncPath } from "../../../infra/files.js";
import { tagBytes } from "../../../ledger/vault/cipher.js";
import { erase } from "../../../ledger/vault/erase.js";
import { machineMark, packHeading, scanPack, withPack } from "../../../ledger/vault/pack.js";
import { lengthsBytes } from "../../../ledger/vault/part.js";
import { LedgerError } from "../../../proto/errors.js";
import type { Server } from "../context.js";

export interface PartsPlace {
  readonly folder: string;
  readonly pack: string;
  /** The pack's own public key, in base64url. */
  readonly key: string;
  /** The number of the first part. A part's number is its nonce, so it must keep its place. */
  readonly first: number;
}

/** Stands in for a part that this vault does not have. It reads as one that was erased. */
const blankLabel = Buffer.from(JSON.stringify({ actionId: "", digest: "", storedAt: 0 }));
const blankPart = Buffer.concat([Buffer.alloc(lengthsBytes), blankLabel, Buffer.alloc(tagBytes)]);
blankPart.writeUInt32BE(blankLabel.length, 0);
blankPart.writeUInt32BE(tagBytes, 4);

export class PartReceiver {
  readonly #server: Server;
  /** How many parts each open pack had at a size, which spares reading its labels again. */
  readonly #counts = new LRUCache<string, { parts: number; end: number }>({ max: 4096 });

  constructor(server: Server) {
    this.#server = server;
  }

  /** Stores the parts that are new, durably. Says whether an erasure has closed the pack. */
  async receive(machine: string, { folder, pack, key, first }: PartsPlace, body: Buffer): Promise<boolean> {
    const { home } = this.#server;
    const parts = splitParts(body);
    const stem = join(home.vault, folder, pack + machineMark(machine));
    const isNew = withPack(stem, "r", () => true) === undefined;
    if (isNew) {
      fs.mkdirSync(join(home.vault, folder), { recursive: true, mode: 0o700 });
      // Earlier parts with no pack here have been erased.
      createOnce(`${stem}.${first > 0 ? "pack" : "open"}`, Buffer.concat([packHeading, Buffer.from(key, "base64url")]));
    }
    const held = this.#append(stem, first, parts);
    const closed = !fs.existsSync(`${stem}.open`);
    await syncPath(`${stem}.open`).catch(() => syncPath(`${stem}.pack`));
    if (isNew) await syncPath(home.vault);
    if (closed) await this.#eraseOrphans(stem, Math.max(held, first), join(home.vault, folder));
    return closed;
  }

  #append(stem: string, first: number, parts: readonly Buffer[]): number {
    const held = withPack(stem, "r+", (descriptor) => {
      const known = this.#counts.get(stem);
      const scanned = known?.end === fs.fstatSync(descriptor).size ? undefined : scanPack(stem);
      const { parts: count, end } = scanned
        ? { parts: scanned.parts.length, end: scanned.end }
        : (known ?? { parts: 0, end: 0 });
      const added = [
        ...Array<Buffer>(Math.max(0, first - count)).fill(blankPart),
        ...parts.slice(Math.max(0, count - first)),
      ];
      const bytes = Buffer.concat(added);
      // This drops the torn end of a write that failed.
      fs.ftruncateSync(descriptor, end);
      for (let at = 0; at < bytes.length; ) at += fs.writeSync(descriptor, bytes, at, bytes.length - at, end + at);
      this.#counts.set(stem, { parts: count + added.length, end: end + bytes.length });
      return count;
    });
    if (held !== undefined) return held;
    throw new LedgerError("overloaded", "an erasure took the pack meanwhile. Send the parts again.");
  }

  /** A part that copies text from an erased one cannot be read. It is erased too, so that it does not look tampered with. */
  async #eraseOrphans(stem: string, from: number, folder: string): Promise<void> {
    const { home, intake } = this.#server;
    const { parts = [] } = scanPack(stem) ?? {};
    for (const { actionId, relatedParts = [] } of parts.slice(from))
      if (relatedParts.some((number) => parts[number]?.erased))
        await erase(home, { actionId, folders: [folder] }, "request", (event) => intake.record(event));
  }
}

function splitParts(body: Buffer): Buffer[] {
  const parts: Buffer[] = [];
  for (let start = 0; start < body.length; ) {
    const end =
      start + lengthsBytes > body.length
        ? Number.NaN
        : start + lengthsBytes + body.readUInt32BE(start) + body.readUInt32BE(start + 4);
    if (!(end <= body.length)) throw new LedgerError("frame_malformed", "these are not whole parts of a vault pack.");
    parts.push(body.subarray(start, end));
    start = end;
  }
  return parts;
}
