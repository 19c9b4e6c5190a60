export interface JobOptions {
  /** The least time from the end of one run to the start of the next. Wakes in between share one run. */
  readonly restMillis?: number;
  /** How long after a failed run the next one starts. */
  readonly retryMillis?: number;
  onError(error: unknown): void;
}

/**
 * Work that runs when it is woken, never twice at once, and costs nothing in between.
 * Its timer does not keep a process alive.
 */
export class BackgroundJob {
  readonly #run: () => Promise<void> | void;
  readonly #options: Required<JobOptions>;
  /** When the next run is wanted. */
  #dueAt = Number.POSITIVE_INFINITY;
  #restsUntil = 0;
  #timer: NodeJS.Timeout | undefined;
  #running: Promise<void> | undefined;
  #stopped = false;

  constructor(run: () => Promise<void> | void, options: JobOptions) {
    this.#run = run;
    this.#options = { restMillis: 0, retryMillis: 1000, ...options };
  }

  /** Asks for a run that starts after this call. Only the earliest request is kept, so a run must ask for any later one again. */
  wake(afterMillis = 0): void {
    const dueAt = performance.now() + afterMillis;
    if (dueAt >= this.#dueAt) return;
    this.#dueAt = dueAt;
    this.#schedule();
  }

  /** Waits for the run in progress, and starts no other. */
  async stop(): Promise<void> {
    this.#stopped = true;
    clearTimeout(this.#timer);
    await this.#running;
  }

  #schedule(): void {
    if (this.#running || this.#stopped || this.#dueAt === Number.POSITIVE_INFINITY) return;
    clearTimeout(this.#timer);
    const waitMillis = Math.max(this.#dueAt, this.#restsUntil) - performance.now();
    this.#timer = setTimeout(() => this.#start(), Math.min(Math.max(0, waitMillis), longestTimerMillis)).unref();
  }

  #start(): void {
    const { restMillis, retryMillis, onError } = this.#options;
    this.#dueAt = Number.POSITIVE_INFINITY;
    this.#running = Promise.resolve()
      .then(this.#run)
      .then(
        () => restMillis,
        (error: unknown) => {
          onError(error);
          this.wake();
          return Math.max(restMillis, retryMillis);
        },
      )
      .then((pauseMillis) => {
        this.#restsUntil = performance.now() + pauseMillis;
        this.#running = undefined;
        this.#schedule();
      });
  }
}

/** Node fires a longer timer at once. */
const longestTimerMillis = 2 ** 31 - 1;
