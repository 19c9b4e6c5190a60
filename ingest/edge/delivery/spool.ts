// The spool keeps what could not be sent. Each item is a file of its own, whose name sorts in the order
// written, so many processes can add to it with no lock. A file is a line of JSON, then its body.
import { hash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { listIfPresent, readIfPresent, replaceFileSync } from "../../../infra/files.js";
import { LedgerError } from "../../../proto/errors.js";
import { isObject } from "../../../proto/fields.js";
import { waitingInJournal } from "../gateway/call-spool-depth.js";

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

/** The type of an item that holds no events: its name counts those that a full spool could not take. */
export const overflowType = "overflow";
const tallyName = /^([\w-]+)\.overflow$/;
/** A tally is a line for each refused item. Past this size it stops, and its count is a lower bound. */
const maxTallyBytes = 1024 * 1024;

export class Spool {
  readonly folder: string;
  readonly #capacity: { items: number; events: number };
  /** Listing a large folder is slow, so it is done at most once a second. */
  #used = { items: 0, events: 0, listedAt: 0 };

  constructor(folder: string, capacity = { items: 50_000, events: 1_000_000 }) {
    this.folder = folder;
    this.#capacity = capacity;
  }

  /** Adds an item that stands for `count` events of `agent`, durably, and returns its name. A full spool counts them and throws. */
  add(type: string, agent: string, count: number, body: Uint8Array): string {
    if (Date.now() - this.#used.listedAt > 1000) {
      const names = this.names();
      this.#used = { items: names.length, events: countEvents(names), listedAt: Date.now() };
    }
    if (this.#used.items >= this.#capacity.items || this.#used.events >= this.#capacity.events) {
      const tally = join(this.folder, `${agent}.overflow`);
      if ((fs.statSync(tally, { throwIfNoEntry: false })?.size ?? 0) < maxTallyBytes)
        fs.appendFileSync(tally, `${count}\n`, { mode: 0o600 });
      throw new LedgerError(
        "spool_full",
        `${this.folder} is full, so this is lost; the log will say how much was. Start the ledger.`,
      );
    }
    this.#used.items += 1;
    this.#used.events += count;
    return this.#write(type, agent, count, body);
  }

  /** Turns each agent's count of lost events into an item, so that the gap is logged in its turn. Says whether there was any. */
  closeOverflows(): boolean {
    let closed = false;
    for (const name of listIfPresent(this.folder)) {
      const agent = tallyName.exec(name)?.[1];
      const lines = agent && readIfPresent(join(this.folder, name))?.toString().split("\n");
      if (!agent || !lines) continue;
      this.#write(
        overflowType,
        agent,
        lines.reduce((lost, line) => lost + (Number(line) || 0), 0),
        new Uint8Array(),
      );
      this.remove(name);
      closed = true;
    }
    return closed;
  }

  /** Adds an item at a place that the caller numbers. Only the disk limits these. */
  addNumbered(number: number, type: string, agent: string, count: number, body: Uint8Array): string {
    return this.#write(type, agent, count, body, number);
  }

  #write(type: string, agent: string, count: number, body: Uint8Array, number?: number): string {
    const spooledAt = Date.now();
    lastStamp = Math.max(lastStamp + 1, spooledAt * 1000);
    const name = `${String(number ?? lastStamp).padStart(16, "0")}.${process.pid}.${count}.${agent}.spool`;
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

  /** On a joined machine, the items that the edge has taken over and numbered, and that wait for the server. */
  get outgoing(): Spool {
    return new Spool(join(this.folder, "outgoing"));
  }

  /** Counts the events that wait in this spool, in the outgoing spool and in the gateway's own spool. */
  waitingEvents(): number {
    return countEvents([...this.names(), ...this.outgoing.names()]) + waitingInJournal(this.folder);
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
    if (!this.has(name)) return;
    fs.mkdirSync(join(this.folder, "set-aside"), { recursive: true, mode: 0o700 });
    fs.renameSync(join(this.folder, name), join(this.folder, "set-aside", name));
  }
}

/** How many events an item stands for. Its name says, so counting reads no file. */
export function eventsIn(name: string): number {
  return Number(fileName.exec(name)?.[1] ?? 0);
}

export function numberOf(name: string): number {
  return Number(name.slice(0, 16));
}

export function ownerOf(name: string): string {
  return fileName.exec(name)?.[2] ?? "";
}

function countEvents(names: readonly string[]): number {
  return names.reduce((total, name) => total + eventsIn(name), 0);
}

function checkOf(type: string, spooledAt: number, body: Uint8Array): string {
  return hash("sha256", Buffer.concat([Buffer.from(`${type}\n${spooledAt}\n`), body]), "base64url");
}
