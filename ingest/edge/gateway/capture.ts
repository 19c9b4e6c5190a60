// Digesting, redacting and sealing a long conversation takes milliseconds, so it happens on a thread of its own.
import { Worker } from "node:worker_threads";
import { report } from "../../../infra/report.js";
import type { Content } from "../../../ledger/vault/digest.js";
import type { VaultSettings } from "../../../ledger/vault/writer.js";
import { messageOf } from "../../../proto/errors.js";

/** A request's or a reply's body. */
export interface Body {
  readonly role: "request" | "response";
  /** Absent if it could not be read, and so cannot be redacted. */
  readonly bytes: Uint8Array | undefined;
  readonly truncated: boolean;
  readonly isStream?: boolean;
  readonly secrets: readonly string[];
}

export interface Job extends Body {
  readonly agent: string;
  readonly actionId: string;
  readonly sessionId: string | undefined;
}

export interface Captured {
  readonly digest?: string | undefined;
  readonly content?: Content | undefined;
}

export interface CaptureSetup {
  readonly root: string;
  readonly settings: VaultSettings;
}

/** A reference with no digest says that there was content, and that the vault lacks it. */
export function lostContent({ role }: Body, { capture }: VaultSettings): Content | undefined {
  return capture ? { role, truncated: true } : undefined;
}

export class Capture {
  readonly #setup: CaptureSetup;
  #worker: Worker | undefined;
  #waiting: ((results: Captured[] | undefined) => void) | undefined;

  constructor(setup: CaptureSetup) {
    this.#setup = setup;
  }

  /** Takes one batch at a time. It never rejects. */
  async run(jobs: readonly Job[]): Promise<Captured[]> {
    if (jobs.length === 0) return [];
    // Posting a view would copy the whole buffer behind it, so the batch moves in one buffer of its own.
    const block = new Uint8Array(jobs.reduce((total, { bytes }) => total + (bytes?.length ?? 0), 0));
    let end = 0;
    const packed = jobs.map((job) => {
      if (!job.bytes) return job;
      block.set(job.bytes, end);
      end += job.bytes.length;
      return { ...job, bytes: block.subarray(end - job.bytes.length, end) };
    });
    const results = await new Promise<Captured[] | undefined>((resolve) => {
      this.#waiting = resolve;
      this.#worker ??= this.#start();
      this.#worker.postMessage(packed, [block.buffer]);
    });
    return results ?? jobs.map((job) => ({ content: lostContent(job, this.#setup.settings) }));
  }

  #start(): Worker {
    return new Worker(new URL("./capture-worker.js", import.meta.url), { workerData: this.#setup })
      .on("message", (results: Captured[]) => this.#waiting?.(results))
      .on("error", (error) => report("error", "content was not captured", { cause: messageOf(error) }))
      .on("exit", () => {
        this.#worker = undefined;
        this.#waiting?.(undefined);
      });
  }
}
