const windowMillis = 60_000;

/** Counts uses over the last minute, exactly. */
export class RateWindow {
  readonly #uses: { at: number; count: number }[] = [];
  #total = 0;

  /** Takes up to `wanted` uses from a limit of `perMinute`, and says how many it got. */
  take(perMinute: number, wanted: number, now: number): number {
    while (this.#uses[0] && this.#uses[0].at <= now - windowMillis) this.#total -= this.#uses.shift()?.count ?? 0;
    const count = Math.max(0, Math.min(wanted, perMinute - this.#total));
    if (count > 0) this.#uses.push({ at: now, count });
    this.#total += count;
    return count;
  }

  secondsUntilFree(now: number): number {
    return Math.max(1, Math.ceil(((this.#uses[0]?.at ?? now) + windowMillis - now) / 1000));
  }
}
