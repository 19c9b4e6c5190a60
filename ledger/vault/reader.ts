import type { KeyObject } from "node:crypto";
import { LRUCache } from "lru-cache";
import { type Home, locateHome } from "../../infra/home.js";
import { askSocket, isDown } from "../../infra/socket.js";
import type { Entry } from "../../proto/entry.js";
import { otherLogs } from "../archive.js";
import { type Evidence, readRecords } from "../evidence.js";
import { native } from "../keys/native.js";
import { agreedKey } from "./cipher.js";
import { type Content, contentHolds } from "./digest.js";
import { covers, type Erasure, erasureFold } from "./erasures.js";
import { importPrivateKey, readVaultKey, unwrapVaultKey } from "./key.js";
import { folderOf, type Pack, type Part, packsIn, readAt, scanPack, withPack } from "./pack.js";
import { decodePart } from "./part.js";
import { assemble } from "./sharing.js";

/**
 * Content is `present` only once it has been checked against the digest in the log. It is `erased` if the log
 * has its erasure, and `missing` if it is gone without one.
 */
export type Reading =
  | { readonly state: "present"; readonly bytes: Buffer; readonly salt: Buffer; readonly storedAt: number }
  | { readonly state: "locked" | "erased" | "missing" | "tampered" };

/**
 * Opens the vault for reading. A vault with a passphrase is locked unless `passphrase` is given or "vault unlock" has
 * run. Commands pass `process.env[passphraseVariable]`. Services pass none, so that "vault lock" always locks them out.
 */
export async function openVaultReader(home: Home, evidence: Evidence, passphrase?: string): Promise<VaultReader> {
  // Content outlives its log, so a later log may hold its erasure.
  const logs = [evidence, ...(home.keeper === home.root ? [] : otherLogs(home).map((other) => other.evidence))];
  const erasures = logs.flatMap((log) => readRecords(log, erasureFold));
  return new VaultReader(home, erasures, await privateKeyOf(home, passphrase));
}

export async function privateKeyOf(home: Home, passphrase?: string): Promise<KeyObject | "locked" | "absent"> {
  const key = readVaultKey(home);
  if (!key) return "absent";
  if (!key.hasPassphrase || passphrase) return unwrapVaultKey(home, key, passphrase);
  const held = await askSocket<{ key?: string }>(locateHome(home.keeper).ingestSocket, "/vault/key").catch(
    (error: unknown) => (isDown(error) ? undefined : Promise.reject(error)),
  );
  return held?.key ? importPrivateKey(Buffer.from(held.key, "base64")) : "locked";
}

/** Lists each session's parts once, so open a new one to see newer content. */
export class VaultReader {
  readonly #home: Home;
  readonly #erasures: readonly Erasure[];
  readonly #key: KeyObject | "locked" | "absent";
  readonly #folders = new LRUCache<string, Map<string, { pack: Pack; part: Part }>>({ max: 256 });
  readonly #packKeys = new WeakMap<Pack, Buffer>();

  constructor(home: Home, erasures: readonly Erasure[], key: KeyObject | "locked" | "absent") {
    this.#home = home;
    this.#erasures = erasures;
    this.#key = key;
  }

  get locked(): boolean {
    return this.#key === "locked";
  }

  /** Reads one of a proved entry's references. */
  read(entry: Entry, content: Content): Reading {
    const { actionId = "", sessionId } = entry.event;
    const found = this.#partsIn(folderOf(this.#home, { actionId, sessionId })).get(content.digest ?? "");
    if (!found || this.#key === "absent") {
      return { state: this.#erasures.some((erasure) => covers(erasure, entry, content)) ? "erased" : "missing" };
    }
    if (this.#key === "locked") return { state: "locked" };
    const opened = this.#open(found.pack, found.part, this.#key);
    if (opened && contentHolds(native, content, opened.salt, opened.bytes))
      return { state: "present", ...opened, storedAt: found.part.storedAt };
    return { state: "tampered" };
  }

  #partsIn(folder: string): Map<string, { pack: Pack; part: Part }> {
    const known = this.#folders.get(folder);
    if (known) return known;
    const parts = new Map<string, { pack: Pack; part: Part }>();
    for (const pack of packsIn(folder).flatMap(({ stem }) => scanPack(stem) ?? []))
      for (const part of pack.parts) if (!part.erased) parts.set(part.digest, { pack, part });
    this.#folders.set(folder, parts);
    return parts;
  }

  #open(pack: Pack, part: Part, privateKey: KeyObject): { bytes: Buffer; salt: Buffer } | undefined {
    return withPack(pack.stem, "r", (descriptor) => {
      try {
        const key = this.#packKeys.get(pack) ?? agreedKey(privateKey, pack.publicKey);
        this.#packKeys.set(pack, key);
        const decode = (number: number): ReturnType<typeof decodePart> => {
          const { start = 0, end = 0 } = pack.parts[number] ?? {};
          return decodePart(key, number, readAt(descriptor, start, end - start));
        };
        const own = decode(part.number);
        return {
          salt: own.salt,
          bytes: assemble(part.number, (number) => (number === part.number ? own : decode(number))),
        };
      } catch {
        return undefined;
      }
    });
  }
}
