// A pack is a file of parts from one session, which one process appends to: vault/<session>/<time>-<id>.open.
// An erasure renames it to .pack, which tells that process to start another.
import { hash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { listIfPresent } from "../../infra/files.js";
import { type Home, newerFormat } from "../../infra/home.js";
import { hasCode } from "../../proto/errors.js";
import { publicKeyBytes, tagBytes } from "./cipher.js";
import { type Label, lengthsBytes, type StoredLabel } from "./part.js";

/** Whose content it is. Give the ids exactly as its event has them. */
export interface Owner {
  readonly actionId: string;
  readonly sessionId?: string | undefined;
}

export interface Part extends Label {
  readonly number: number;
  readonly start: number;
  readonly bodyStart: number;
  readonly end: number;
  readonly erased: boolean;
}

export interface Pack {
  /** The path without its ending. */
  readonly stem: string;
  readonly publicKey: Buffer;
  readonly parts: readonly Part[];
  /** Where the parts end. Anything between there and `size` is a torn write, or damage. */
  readonly end: number;
  readonly size: number;
}

/** A pack starts with this line, then the public key that its own key was agreed with. */
export const packHeading = Buffer.from("evidence-ledger vault pack 1\n");
const firstPart = packHeading.length + publicKeyBytes;
const longestLabel = 1024 * 1024;

export function sessionFolder(home: Home, sessionId: string): string {
  return join(home.vault, hash("sha256", sessionId).slice(0, 32));
}

export function folderOf(home: Home, { sessionId, actionId }: Owner): string {
  return sessionFolder(home, sessionId || `action ${actionId}`);
}

/** What the name of a pack from a joined machine ends with. */
export function machineMark(machine: string): string {
  return `_${machine}`;
}

export function allFolders(home: Home): string[] {
  return listIfPresent(home.vault).flatMap((name) => (/^[0-9a-f]{32}$/.test(name) ? [join(home.vault, name)] : []));
}

export function packsIn(folder: string): { stem: string; startedAt: number }[] {
  return listIfPresent(folder).flatMap((name) => {
    const [, stem, time] = /^((\d+)-\w+)\.(?:open|pack)$/.exec(name) ?? [];
    return stem ? [{ stem: join(folder, stem), startedAt: Number(time) }] : [];
  });
}

/** Runs `use` on a pack under either of its names. Gives nothing if the pack has gone. */
export function withPack<T>(stem: string, flags: "r" | "r+", use: (descriptor: number) => T): T | undefined {
  for (const ending of ["open", "pack"]) {
    let descriptor: number;
    try {
      descriptor = fs.openSync(`${stem}.${ending}`, flags);
    } catch (error) {
      if (hasCode(error, "ENOENT")) continue;
      throw error;
    }
    try {
      return use(descriptor);
    } finally {
      fs.closeSync(descriptor);
    }
  }
  return undefined;
}

/** Reads a pack's labels, and none of its content. */
export function scanPack(stem: string): Pack | undefined {
  return withPack(stem, "r", (descriptor) => {
    const { size } = fs.fstatSync(descriptor);
    const read = readingAhead(descriptor, size);
    const head = Buffer.from(read(0, firstPart));
    const version = /^evidence-ledger vault pack (\d+)\n/.exec(head.toString("latin1"))?.[1];
    if (Number(version) > 1) throw newerFormat(stem, version);
    const parts: Part[] = [];
    let end = version ? firstPart : 0;
    for (let part = version && partAt(read, end, 0, size); part; part = partAt(read, end, parts.length, size)) {
      parts.push(part);
      end = part.end;
    }
    return { stem, publicKey: head.subarray(packHeading.length), parts, end, size };
  });
}

export function readAt(descriptor: number, start: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, fs.readSync(descriptor, bytes, 0, length, start));
}

type Read = (start: number, length: number) => Buffer;

/** Reads forwards through a file. Details are small, so one read brings the labels of many parts. */
function readingAhead(descriptor: number, size: number): Read {
  let held: { start: number; bytes: Buffer } = { start: 0, bytes: Buffer.alloc(0) };
  return (start, length) => {
    if (start + length > held.start + held.bytes.length)
      held = { start, bytes: readAt(descriptor, start, Math.max(length, Math.min(16_384, size - start))) };
    return held.bytes.subarray(start - held.start, start - held.start + length);
  };
}

function partAt(read: Read, start: number, number: number, size: number): Part | undefined {
  const lengths = read(start, lengthsBytes);
  if (lengths.length < lengthsBytes) return undefined;
  const labelLength = lengths.readUInt32BE(0);
  const bodyStart = start + lengthsBytes + labelLength;
  const end = bodyStart + lengths.readUInt32BE(4);
  if (labelLength > longestLabel || end > size) return undefined;
  const bytes = read(start + lengthsBytes, labelLength + tagBytes);
  try {
    // The seal covers the label, and is checked when the part is read.
    const { actionId, digest, storedAt, details, kin }: StoredLabel = JSON.parse(
      bytes.toString("utf8", 0, labelLength),
    );
    const erased = bytes.subarray(labelLength).every((byte) => byte === 0);
    return { actionId, digest, storedAt, details, relatedParts: kin, number, start, bodyStart, end, erased };
  } catch {
    return undefined;
  }
}
