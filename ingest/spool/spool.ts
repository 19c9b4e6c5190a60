// The spool keeps what could not be sent. Each item is a file of its own, whose name sorts in the order
// written, so many processes can add to it with no lock. A file is a line of JSON, then its body.
import { hash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { listIfPresent, readIfPresent, replaceFileSync } from "../../infra/files.js";
import { isObject } from "../../proto/fields.js";

export interface SpoolItem {
  readonly name: string;
  /** Which of the drain's handlers takes it. */
  readonly type: string;
  /** Milliseconds since 1970. */
  readonly spooledAt: number;
  readonly body: Buffer;
}

const fileName = /^\d{16}\.\d+\.(\d+)\.([\w-]+)\.spool$/;
let lastStamp = 0;

export class Spool {
  readonly folder: string;

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Adds an item that stands for `count` events of `agent`, durably. Returns its name. */
  add(type: string, agent: string, count: number, body: Uint8Array): string {
    const spooledAt = Date.now();
    lastStamp = Math.max(lastStamp + 1, spooledAt * 1000);
    const name = `${String(lastStamp).padStart(16, "0")}.${process.pid}.${count}.${agent}.spool`;
    const heading = JSON.stringify({ version: 1, type, spooledAt, check: checkOf(type, spooledAt, body) });
    fs.mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    replaceFileSync(join(this.folder, name), Buffer.concat([Buffer.from(`${heading}\n`), body]));
    return name;
  }

  /** The waiting items' names, oldest first, of one agent or of all. */
  names(agent?: string): string[] {
    return listIfPresent(this.folder).filter((name) => {
      const owner = fileName.exec(name)?.[2];
      return owner !== undefined && (agent ?? owner) === owner;
    });
  }

  has(name: string): boolean {
    return fs.existsSync(join(this.folder, name));
  }

  waitingEvents(): number {
    return this.names().reduce((total, name) => total + eventsIn(name), 0);
  }

  /** An item, or "unreadable" if it is damaged or from a newer version, or nothing if it has gone. */
  read(name: string): SpoolItem | "unreadable" | undefined {
    const file = readIfPresent(join(this.folder, name));
    if (!file) return undefined;
    const divide = file.indexOf("\n");
    const body = file.subarray(divide + 1);
    try {
      const heading: unknown = JSON.parse(file.toString("utf8", 0, divide));
      const { version, type, spooledAt, check } = isObject(heading) ? heading : ({} as Record<string, unknown>);
      const shaped = version === 1 && typeof type === "string" && typeof spooledAt === "number";
      return shaped && check === checkOf(type, spooledAt, body) ? { name, type, spooledAt, body } : "unreadable";
    } catch {
      return "unreadable";
    }
  }

  /** Call only once the item's events have a receipt or a final refusal. */
  remove(name: string): void {
    fs.rmSync(join(this.folder, name), { force: true });
  }

  /** Moves an item that cannot be logged out of the way. It is kept, for a person to look at. */
  setAside(name: string): void {
    fs.mkdirSync(join(this.folder, "set-aside"), { recursive: true, mode: 0o700 });
    fs.renameSync(join(this.folder, name), join(this.folder, "set-aside", name));
  }
}

/** How many events an item stands for. Its name says, so counting reads no file. */
export function eventsIn(name: string): number {
  return Number(fileName.exec(name)?.[1] ?? 0);
}

function checkOf(type: string, spooledAt: number, body: Uint8Array): string {
  return hash("sha256", Buffer.concat([Buffer.from(`${type}\n${spooledAt}\n`), body]), "base64url");
}
