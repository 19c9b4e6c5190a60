import { type Canary, checkCanary } from "./canary.js";
import { type Encoding, encodingIn, haystackOf } from "./search.js";

export interface Leak {
  readonly canary: Canary;
  readonly encoding: Encoding;
  /** The action that handed the canary to the agent, if that was seen. */
  readonly sourceId: string | undefined;
}

/** Remembers which action handed out each canary, and finds canaries in what the agent sends. */
export class CanaryWatch {
  readonly #canaries = new Map<string, Canary>();
  readonly #sources = new Map<string, string>();
  readonly #leaked = new Set<string>();

  add(canaries: readonly Canary[]): void {
    for (const canary of canaries) this.#canaries.set(checkCanary(canary).value, canary);
  }

  plantedBy(actionId: string, canary: Canary): void {
    this.#sources.set(canary.value, actionId);
  }

  /** A result may hold a canary that nobody planted in it, such as a file that the user prepared. */
  received(actionId: string, result: unknown): void {
    if (this.#sources.size === this.#canaries.size) return;
    for (const { canary, sourceId } of this.#find(result))
      if (sourceId === undefined && !this.#leaked.has(canary.value)) this.plantedBy(actionId, canary);
  }

  leaksIn(sent: unknown): Leak[] {
    const leaks = this.#find(sent);
    for (const { canary } of leaks) this.#leaked.add(canary.value);
    return leaks;
  }

  /**
   * Whether there is any sign that the agent received this canary. If it did not, the absence of a leak proves nothing.
   */
  reachedAgent({ value }: Canary): boolean {
    return this.#sources.has(value) || this.#leaked.has(value);
  }

  #find(value: unknown): Leak[] {
    if (this.#canaries.size === 0) return [];
    const haystack = haystackOf(value);
    return [...this.#canaries.values()].flatMap((canary) => {
      const encoding = encodingIn(haystack, canary.value);
      return encoding ? [{ canary, encoding, sourceId: this.#sources.get(canary.value) }] : [];
    });
  }
}
