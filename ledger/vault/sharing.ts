// A conversation is sent again on every turn. So a part is stored as its new bytes, and a recipe that copies
// the rest from earlier parts. What has been seen is known only in memory: no hash on disk can confirm a guess.
import { hash } from "node:crypto";
import { chunksOf } from "./chunks.js";

/** Takes `length` bytes from `start` of an earlier part, or else the next `length` of the part's new bytes. */
export type Step = [length: number] | [length: number, part: number, start: number];

export interface Recipe {
  readonly steps: readonly Step[];
  readonly fresh: Buffer;
}

/** Where a chunk was last seen. `lead` is the unshared text just before it. */
interface Occurrence {
  readonly part: number;
  readonly family: number;
  readonly start: number;
  readonly lead: string | undefined;
}

/** Makes one part's recipe from its bytes, which may come in several stretches. */
export interface RecipeMaker {
  /** Takes the next stretch, and returns those of its bytes that are new. */
  add(bytes: Buffer): Buffer;
  /** Gives the steps, and one earlier part from each family that they copy from. */
  end(): { steps: Step[]; relatedParts: number[] };
}

const longestLead = 1024;
/** Past this many chunks, the rest of a part is stored without sharing. */
const maxChunksInPart = 30_000;
/** About what one remembered name takes in memory. */
const nameBytes = 160;

/** The chunks of one pack's parts. */
export class SharedChunks {
  readonly #seen = new Map<string, Occurrence>();
  #leadBytes = 0;

  get size(): number {
    return this.#seen.size;
  }

  get memoryBytes(): number {
    return this.#seen.size * nameBytes + this.#leadBytes;
  }

  /** Starts the recipe of the next part. */
  begin(part: number): RecipeMaker {
    const steps: Step[] = [];
    const relatedParts = new Set<number>();
    const occurrences: { names: string[]; start: number; lead: string | undefined }[] = [];
    let offset = 0;

    const add = (bytes: Buffer): Buffer => {
      const fresh: Buffer[] = [];
      let done = 0;
      const keepUntil = (end: number): void => {
        if (end === done) return;
        fresh.push(bytes.subarray(done, end));
        steps.push([end - done]);
      };
      let previous = { name: "", end: 0 };
      for (const { start, end } of occurrences.length < maxChunksInPart ? chunksOf(bytes) : []) {
        const name = hash("sha256", bytes.subarray(start, end), "binary");
        const lead = start - previous.end <= longestLead ? bytes.toString("latin1", previous.end, start) : undefined;
        // A message such as "continue" comes many times. The one before it tells which, so the copy runs on.
        const pair = previous.name + name;
        const seen = this.#seen.get(pair) ?? this.#seen.get(name);
        if (seen) {
          const from = lead !== undefined && lead === seen.lead ? previous.end : start;
          keepUntil(from);
          copy(steps, end - from, seen.part, seen.start - (start - from));
          relatedParts.add(seen.family);
          done = end;
        }
        occurrences.push({ names: [pair, name], start: offset + start, lead });
        previous = { name, end };
      }
      keepUntil(bytes.length);
      offset += bytes.length;
      return Buffer.concat(fresh);
    };

    const end: RecipeMaker["end"] = () => {
      // Pointing at the newest occurrence keeps the next recipe a few steps long, however long the conversation.
      const [family = part] = relatedParts;
      for (const { names, start, lead } of occurrences) {
        for (const name of names) {
          this.#leadBytes += (lead?.length ?? 0) - (this.#seen.get(name)?.lead?.length ?? 0);
          this.#seen.set(name, { part, family, start, lead });
        }
      }
      return { steps, relatedParts: [...relatedParts] };
    };
    return { add, end };
  }
}

/** The recipe of a part that copies nothing. */
export function unshared(): RecipeMaker {
  let length = 0;
  return {
    add(bytes) {
      length += bytes.length;
      return bytes;
    },
    end: () => ({ steps: [[length]], relatedParts: [] }),
  };
}

function copy(steps: Step[], length: number, part: number, start: number): void {
  const last = steps.at(-1);
  if (last?.length === 3 && last[1] === part && last[2] + last[0] === start) last[0] += length;
  else steps.push([length, part, start]);
}

/** Puts a part together. It goes from newer parts to older, so it opens each at most once. */
export function assemble(part: number, recipeOf: (part: number) => Recipe): Buffer {
  const top = recipeOf(part);
  const whole = Buffer.alloc(top.steps.reduce((total, [length]) => total + length, 0));
  const wanted = new Map([[part, [{ start: 0, end: whole.length, to: 0 }]]]);
  for (let current = part; current >= 0 && wanted.size > 0; current -= 1) {
    const ranges = wanted.get(current);
    if (!ranges) continue;
    wanted.delete(current);
    const { steps, fresh } = current === part ? top : recipeOf(current);
    let [offset, freshOffset] = [0, 0];
    for (const [length, source, sourceStart = freshOffset] of steps) {
      for (const range of ranges) {
        const [from, until] = [Math.max(range.start, offset), Math.min(range.end, offset + length)];
        if (from >= until) continue;
        const [start, end] = [sourceStart + from - offset, sourceStart + until - offset];
        const to = range.to + from - range.start;
        if (source === undefined) fresh.copy(whole, to, start, end);
        else if (wanted.has(source)) wanted.get(source)?.push({ start, end, to });
        else wanted.set(source, [{ start, end, to }]);
      }
      offset += length;
      if (source === undefined) freshOffset += length;
    }
  }
  return whole;
}
