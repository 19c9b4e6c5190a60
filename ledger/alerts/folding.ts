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

  /**
   * An alert's id belongs to whoever logs it first. The server salts its ids with a secret, so that no machine can
   * claim one.
   */
  constructor(salt = "") {
    this.#salt = salt;
  }

  /**
   * The id of the alert that this occurrence belongs to, or undefined if that alert has reached its limit of notes for
   * now.
   */
  idFor({ rule, agent, machine = "", subject }: Origin, now: number): string | undefined {
    const idOf = (part: string | number): string => derivedId("alr", this.#salt, machine, agent, rule, part);
    const own = idOf(subject);
    const hour = Math.floor(now / hourMillis);
    // Once the hourly limit of new alerts is reached, all further occurrences share one alert.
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
