// The events that a remote edge has accepted and must deliver. They are numbered, and the counts are stored outside the
// spool, so items that go missing from it are noticed and logged as a gap.
import fs from "node:fs";
import { join } from "node:path";
import { readIfPresent, replaceFile, replaceFileSync } from "../../../infra/files.js";
import type { Home } from "../../../infra/home.js";
import { encodeSubmission, type Submission } from "../../../proto/frame.js";
import { eventsIn, numberOf, Spool } from "../delivery/spool.js";

export interface Hole {
  readonly first: number;
  /** Zero if the whole spool was deleted while it held no numbered event. It may still have held unnumbered ones. */
  readonly events: number;
  readonly cause: "items_missing" | "spool_deleted";
}

export class Outgoing {
  readonly spool: Spool;
  readonly #home: Home;
  /** How many events have been numbered, and how many of those are done with. */
  #numbered: number;
  #done: number;
  #wasDeleted = false;

  constructor(home: Home) {
    this.#home = home;
    this.spool = new Spool(home.spool).outgoing;
    const newest = this.spool.names().at(-1);
    this.#done = this.#read("done") ?? 0;
    this.#numbered = Math.max(this.#read("numbered") ?? 0, this.#done, newest ? endOf(newest) : 0);
    if (this.#read("done") !== undefined) this.#noticeDeletion();
    else {
      fs.mkdirSync(this.spool.folder, { recursive: true, mode: 0o700 });
      replaceFileSync(this.#pathOf("done"), textOf(0));
    }
  }

  /** Returns once the frame would survive a power cut. */
  add(frame: Submission): void {
    this.#noticeDeletion();
    this.spool.addNumbered(this.#numbered, "events", frame.agent, frame.events.length, encodeSubmission(frame));
    this.#numbered += frame.events.length;
    try {
      // It is overwritten in place, and may lag after a power cut. The items then say how far the numbers went.
      const flag = fs.constants.O_WRONLY | fs.constants.O_CREAT;
      const descriptor = fs.openSync(this.#pathOf("numbered"), flag, 0o600);
      fs.writeSync(descriptor, textOf(this.#numbered), 0);
      fs.closeSync(descriptor);
    } catch {
      // The frame itself is stored, so this must not look like a failure to the caller.
    }
  }

  /** The waiting items up to the next hole. */
  unbroken(): string[] {
    let next = this.#done;
    const names = this.spool.names();
    const broken = names.findIndex((name) => {
      const isAfterHole = numberOf(name) > next;
      next = Math.max(next, endOf(name));
      return isAfterHole;
    });
    return broken < 0 ? names : names.slice(0, broken);
  }

  /** The events that should go next and are not there. */
  hole(): Hole | undefined {
    this.#noticeDeletion();
    const [oldest] = this.spool.names();
    const events = Math.max(0, (oldest ? numberOf(oldest) : this.#numbered) - this.#done);
    if (events === 0 && !this.#wasDeleted) return undefined;
    return { first: this.#done, events, cause: this.#wasDeleted ? "spool_deleted" : "items_missing" };
  }

  /** Call once the hole has been logged. */
  async passHole({ first, events }: Hole): Promise<void> {
    this.#wasDeleted = false;
    await this.#doneUpTo(first + events);
  }

  /** Call before the item is removed, or a crash would make it look deleted. */
  pass(item: string): Promise<void> {
    return this.#doneUpTo(endOf(item));
  }

  async #doneUpTo(number: number): Promise<void> {
    this.#done = Math.max(this.#done, number);
    const path = this.#pathOf("done");
    if (!fs.existsSync(path)) return replaceFile(path, textOf(this.#done));
    // In place, so that a full disk cannot keep the spool from emptying.
    const file = await fs.promises.open(path, "r+");
    try {
      await file.write(textOf(this.#done), 0);
      await file.datasync();
    } finally {
      await file.close();
    }
  }

  #noticeDeletion(): void {
    if (fs.existsSync(this.spool.folder)) return;
    this.#wasDeleted = true;
    fs.mkdirSync(this.spool.folder, { recursive: true, mode: 0o700 });
  }

  #read(name: "numbered" | "done"): number | undefined {
    const digits = /^v1 (\d+)/.exec(readIfPresent(this.#pathOf(name))?.toString() ?? "")?.[1];
    return digits === undefined ? undefined : Number(digits);
  }

  #pathOf(name: "numbered" | "done"): string {
    return join(this.#home.edge, name);
  }
}

const endOf = (item: string): number => numberOf(item) + eventsIn(item);
const textOf = (number: number): string => `v1 ${String(number).padStart(16, "0")}\n`;
