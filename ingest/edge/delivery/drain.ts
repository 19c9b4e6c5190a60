import { warnOnce } from "../../../infra/report.js";
import { watchFolder } from "../../../infra/watch-folder.js";
import { overflowType, type Spool, type SpoolItem } from "./spool.js";

/**
 * Logs a run of items of one type, in order. It returns those that can never be logged, with a code
 * for why. If it throws, what it has not removed is offered again later.
 */
export type SpoolHandler = (items: readonly SpoolItem[]) => Promise<readonly { name: string; cause: string }[]>;

export interface DrainOptions {
  /** Logs that an item's events are lost. A gap must never look like success. */
  logGap(name: string, cause: string): Promise<unknown>;
  /** The items that this drain takes, oldest first. The default is all. */
  waiting?(): string[];
  /** Told why a pass in the background failed. */
  onError?(error: unknown): void;
}

const runBytes = 4 * 1024 * 1024;
const retryMillis = 500;

/** Empties a spool towards the log, oldest first. Its timers never keep a process alive. */
export class SpoolDrain {
  readonly spool: Spool;
  readonly #options: Required<DrainOptions>;
  readonly #handlers = new Map<string, SpoolHandler>();
  #running: Promise<void> = Promise.resolve();
  #next: Promise<void> | undefined;
  #retry: NodeJS.Timeout | undefined;
  #awake = 0;

  constructor(spool: Spool, options: DrainOptions) {
    this.spool = spool;
    this.#options = { waiting: () => spool.names(), onError: warnOnce("the spool must wait"), ...options };
    this.handle(overflowType, async (items) => items.map(({ name }) => ({ name, cause: overflowType })));
  }

  handle(type: string, handler: SpoolHandler): this {
    this.#handlers.set(type, handler);
    return this;
  }

  /** Resolves once all that was in the spool at the call has gone on. Rejects while that is not possible. */
  flush(): Promise<void> {
    // A pass that has already listed the folder could miss a new item, so callers share the next one.
    this.#next ??= this.#running.then(() => {
      this.#next = undefined;
      const pass = this.#pass();
      this.#running = pass.catch(() => {});
      return pass;
    });
    return this.#next;
  }

  /** Drains in the background, and tries again until that succeeds. */
  wake(): void {
    if (this.#retry) return;
    this.#awake += 1;
    this.flush()
      .catch((error: unknown) => {
        this.#options.onError(error);
        this.#retry ??= setTimeout(() => {
          this.#retry = undefined;
          this.wake();
        }, retryMillis).unref();
      })
      .finally(() => {
        this.#awake -= 1;
      });
  }

  /** Whether all that `wake` was called for has gone on. */
  get idle(): boolean {
    return this.#awake === 0 && !this.#retry;
  }

  /** Drains whatever any process adds, until the result is called. */
  keepFlushing(): () => void {
    const stop = watchFolder(this.spool.folder, (name) => {
      if (name === undefined || (/\.(spool|overflow)$/.test(name) && this.spool.has(name))) this.wake();
    });
    this.wake();
    return stop;
  }

  async #pass(): Promise<void> {
    let run: SpoolItem[] = [];
    let bytes = 0;
    for (const name of this.#options.waiting()) {
      const item = this.spool.read(name);
      if (item === undefined) continue;
      if (item === "unreadable" || item.type !== run[0]?.type || bytes > runBytes) {
        await this.#deliver(run);
        [run, bytes] = [[], 0];
      }
      if (item === "unreadable") {
        await this.#giveUp(name, "unreadable");
      } else {
        run.push(item);
        bytes += item.body.length;
      }
    }
    await this.#deliver(run);
    // Only now is there room again, for the item that counts what a full spool lost.
    if (this.spool.closeOverflows()) await this.#pass();
  }

  async #deliver(run: readonly SpoolItem[]): Promise<void> {
    if (!run[0]) return;
    const handler = this.#handlers.get(run[0].type);
    const hopeless = handler ? await handler(run) : run.map(({ name }) => ({ name, cause: "unknown_type" }));
    for (const { name, cause } of hopeless) await this.#giveUp(name, cause);
    for (const { name } of run) this.spool.remove(name);
  }

  async #giveUp(name: string, cause: string): Promise<void> {
    await this.#options.logGap(name, cause);
    this.spool.setAside(name);
  }
}
