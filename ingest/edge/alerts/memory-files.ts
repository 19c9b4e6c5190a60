// Keeps each session's memory in a small file, so that it survives a restart.
import { mkdirSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { LRUCache } from "lru-cache";
import * as z from "zod/mini";
import { listIfPresent, readIfPresent } from "../../../infra/files.js";
import { derivedId } from "../../../ledger/digests.js";
import { hmac } from "../../../ledger/keys/hmac.js";
import { type Mark, Memory, marksShape } from "./memory.js";

const maxSessions = 2000;
const keepMillis = 30 * 86_400_000;
const savesBetweenSweeps = 500;

const fileShape = z.object({ version: z.literal(1), marks: marksShape });

/** Whose memory it is. Subagents share their session's. */
export interface Whose {
  readonly agent: string;
  readonly sessionId: string | undefined;
  readonly machine?: string | undefined;
}

export class MemoryFiles {
  readonly #folder: string;
  readonly #key: Uint8Array;
  readonly #open = new LRUCache<string, Memory>({ max: 128 });
  #saves = 0;

  constructor(folder: string, key: Uint8Array) {
    this.#folder = folder;
    this.#key = key;
  }

  of(whose: Whose): Memory {
    const name = nameOf(whose);
    const trace = (text: string): string => hmac(this.#key, name, text, "base64url").slice(0, 11);
    const memory = this.#open.get(name) ?? new Memory(trace, this.#read(name));
    this.#open.set(name, memory);
    return memory;
  }

  /** There is no fsync: a hook must not wait for one, and a power cut ends the session too. */
  save(whose: Whose): void {
    if (this.#saves++ % savesBetweenSweeps === 0) this.#sweep();
    const path = join(this.#folder, nameOf(whose));
    writeFileSync(`${path}.tmp`, JSON.stringify({ version: 1, marks: this.of(whose).marks }), { mode: 0o600 });
    renameSync(`${path}.tmp`, path);
  }

  #read(name: string): Mark[] {
    try {
      return fileShape.parse(JSON.parse(readIfPresent(join(this.#folder, name))?.toString() ?? "")).marks;
    } catch {
      return [];
    }
  }

  #sweep(): void {
    mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
    const newestFirst = listIfPresent(this.#folder)
      .map((name) => join(this.#folder, name))
      .map((path) => ({ path, changedAt: statSync(path).mtimeMs }))
      .sort((left, right) => right.changedAt - left.changedAt);
    for (const [place, { path, changedAt }] of newestFirst.entries())
      if (place >= maxSessions || Date.now() - changedAt > keepMillis) rmSync(path, { force: true });
  }
}

const nameOf = ({ agent, sessionId = "", machine = "" }: Whose): string =>
  `${derivedId("session", agent, sessionId, machine)}.json`;
