// What the rules remember of one session. It holds action ids, times and keyed digests, and no content.
import * as z from "zod/mini";

/** A mark is one remembered fact about a call. Each family has its own limit, so that one cannot push out another. */
export const families = ["rule", "secret", "denied", "download"] as const;
export type Family = (typeof families)[number];

const markShape = z.object({
  family: z.enum(families),
  key: z.string(),
  actionId: z.string(),
  /** Milliseconds since 1970. */
  at: z.number(),
  /** On the server, the index of the call's entry. An entry that is read again must not see what came after it. */
  index: z.optional(z.number()),
  /** Further digests, whose meaning depends on the family. */
  notes: z.optional(z.array(z.string())),
});
export const marksShape = z.array(markShape);
export type Mark = z.infer<typeof markShape>;

/** One call, and when it was made. */
export type Occasion = Pick<Mark, "actionId" | "at" | "index">;

/** A mark that a call will leave, once it is known whether that call was denied. */
export interface NewMark extends Pick<Mark, "family" | "key" | "notes"> {
  readonly ifDenied?: boolean | undefined;
  /** How many marks with this key are worth keeping. */
  readonly keep?: number | undefined;
}

/** A session's memory, as one call may read it. */
export interface Past {
  readonly now: number;
  /** Oldest first, and without the call's own. */
  find(family: Family, key: string): readonly Mark[];
  has(family: Family): boolean;
  /** The keyed digest under which a text is remembered. */
  trace(text: string): string;
}

export const noPast: Past = { now: 0, find: () => [], has: () => false, trace: () => "" };

/** The most keys in a family. The `rule` family needs no limit, because the policy's size bounds it. */
const maxKeys = 512;

export class Memory {
  readonly #trace: Past["trace"];
  readonly #marks = new Map<Family, Map<string, Mark[]>>();

  constructor(trace: Past["trace"], marks: readonly Mark[] = []) {
    this.#trace = trace;
    for (const mark of marks) this.#add(mark, Number.POSITIVE_INFINITY);
  }

  get marks(): Mark[] {
    return [...this.#marks.values()].flatMap((keys) => [...keys.values()].flat());
  }

  before({ actionId, at: now, index = Number.POSITIVE_INFINITY }: Occasion): Past {
    return {
      now,
      trace: this.#trace,
      has: (family) => this.#marks.has(family),
      find: (family, key) =>
        this.#marks
          .get(family)
          ?.get(key)
          ?.filter((mark) => mark.actionId !== actionId && (mark.index ?? -1) < index) ?? [],
    };
  }

  /**
   * Stores a call's marks, and returns whether the memory changed. A denied call leaves only the marks of its denial.
   */
  remember(occasion: Occasion, marks: readonly NewMark[], wasDenied: boolean): boolean {
    let changed = false;
    for (const { family, key, notes, keep = 1, ifDenied = false } of marks) {
      const known = this.#marks.get(family)?.get(key) ?? [];
      const own = known.findIndex((mark) => mark.actionId === occasion.actionId);
      if (own >= 0 === (ifDenied === wasDenied)) continue;
      // Another hook may have let the call through, before this one denied it.
      if (own >= 0) known.splice(own, 1);
      else this.#add({ family, key, ...occasion, notes }, keep);
      changed = true;
    }
    return changed;
  }

  #add(mark: Mark, keep: number): void {
    const keys = this.#marks.get(mark.family) ?? new Map<string, Mark[]>();
    const marks = [...(keys.get(mark.key) ?? []), mark].slice(-keep);
    keys.delete(mark.key);
    keys.set(mark.key, marks);
    const [oldest] = keys.keys();
    if (oldest !== undefined && keys.size > maxKeys && mark.family !== "rule") keys.delete(oldest);
    this.#marks.set(mark.family, keys);
  }
}
