// Folds repeats into one alert, and bounds how many notes a flood can add to the log.
import { LRUCache } from "lru-cache";
import { derivedId } from "../digests.js";

const freeNotes = 8;
const laterNoteMillis = 10 * 60_000;
const alertsPerHour = 60;
const hourMillis = 3_600_000;

/** Where an alert belongs. */
export interface Origin {
  readonly rule: string;
  readonly agent: string;
  readonly machine: string | undefined;
  /** What its repeats share: a session, or whatever else a rule is about. */
  readonly subject: string;
}

export class Folding {
  readonly #salt: string;
  readonly #notes = new LRUCache<string, { count: number; at: number }>({ max: 4096 });
  readonly #opened = new LRUCache<string, { hour: number; count: number }>({ max: 4096 });

  /** An id belongs to whoever logs it first, so the server salts its ids with a secret, and no machine can take one. */
  constructor(salt = "") {
    this.#salt = salt;
  }

  /** The alert that a raising belongs to, or nothing if that alert has had enough notes for now. */
  idFor({ rule, agent, machine = "", subject }: Origin, now: number): string | undefined {
    const idOf = (part: string | number): string => derivedId("alr", this.#salt, machine, agent, rule, part);
    const own = idOf(subject);
    const hour = Math.floor(now / hourMillis);
    // Past the hour's share, all the rest fold into one more alert.
    const id = this.#notes.get(own) || this.#opens(`${machine} ${agent} ${rule}`, hour) ? own : idOf(hour);
    const { count, at } = this.#notes.get(id) ?? { count: 0, at: 0 };
    if (count >= freeNotes && now - at < laterNoteMillis) return undefined;
    this.#notes.set(id, { count: count + 1, at: now });
    return id;
  }

  #opens(key: string, hour: number): boolean {
    const known = this.#opened.get(key);
    const count = known?.hour === hour ? known.count : 0;
    this.#opened.set(key, { hour, count: count + 1 });
    return count < alertsPerHour;
  }
}
