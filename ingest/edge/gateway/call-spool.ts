// The gateway's part of the spool: one file, to which a request is added before it is sent on. A spool item
// of its own would cost each call two fsyncs. After a crash, the file's events become ordinary spool items.
import fs from "node:fs";
import { readIfPresent, replaceFileSync } from "../../../infra/files.js";
import { newerFormat } from "../../../infra/home.js";
import type { Event } from "../../../proto/event.js";
import { countLine, journalIn } from "./call-spool-depth.js";
import { abandonedEvent } from "./events.js";

export interface Journaled {
  readonly agent: string;
  readonly leaseId: string;
  readonly event: Event;
}

const heading = '{"version":1}\n';
const compactAtBytes = 4 * 1024 * 1024;

export class CallSpool {
  readonly #path: string;
  /** The lines of each call whose outcome is not yet safe elsewhere. */
  readonly #open = new Map<string, string>();
  /** The ids of the events that are not yet safe elsewhere. */
  readonly #waiting = new Set<string>();
  #counting: Promise<void> | undefined;
  #descriptor: number | undefined;
  #addedBytes = 0;

  constructor(spoolFolder: string) {
    this.#path = journalIn(spoolFolder);
  }

  /** The events that an earlier process left, then an outcome for each call without one. Call `settled` for each. */
  recover(): Journaled[] {
    const [first = "", ...lines] = readIfPresent(this.#path)?.toString().split("\n") ?? [];
    const version = /"version":(\d+)/.exec(first)?.[1];
    if (Number(version) > 1) throw newerFormat(this.#path, version);
    const events = lines.flatMap(parsed);
    const open = new Map<string | undefined, Journaled>();
    for (const one of events) {
      if (one.event.phase === "requested") open.set(one.event.actionId, one);
      else if (isOutcome(one.event)) open.delete(one.event.actionId);
    }
    const all = [...events, ...[...open.values()].map((one) => ({ ...one, event: abandonedEvent(one.event) }))];
    this.#hold(all, all.map(lineOf));
    return all;
  }

  /** Once it returns, the events outlive this process. With `durably` they outlive a power cut too. */
  add(events: readonly Journaled[], durably = false): void {
    const lines = events.map(lineOf);
    const text = lines.join("");
    try {
      if (this.#addedBytes > compactAtBytes) this.#close();
      this.#descriptor ??= this.#rewrite(durably);
      fs.writeFileSync(this.#descriptor, text);
      if (durably) fs.fdatasyncSync(this.#descriptor);
    } catch (error) {
      // Nothing may follow a line that could be torn.
      this.#close();
      throw error;
    }
    this.#addedBytes += text.length;
    this.#hold(events, lines);
  }

  /** Call once an event has a receipt, or is in a spool item. Resolves when the file's count says so, and never rejects. */
  settled(event: Event): Promise<void> {
    if (isOutcome(event)) this.#open.delete(event.actionId ?? "");
    this.#waiting.delete(event.id);
    // The events of one receipt share one write.
    this.#counting ??= Promise.resolve().then(() => this.#writeCount());
    return this.#counting;
  }

  /** Removes the file if no call needs it, so that a crash replays nothing. */
  clearIfIdle(): void {
    if (this.#open.size > 0) return;
    this.#close();
    this.#waiting.clear();
    fs.rmSync(this.#path, { force: true });
  }

  #hold(events: readonly Journaled[], lines: readonly string[]): void {
    for (const [place, { event }] of events.entries()) {
      this.#waiting.add(event.id);
      if (event.actionId) this.#open.set(event.actionId, (this.#open.get(event.actionId) ?? "") + lines[place]);
    }
  }

  #writeCount(): void {
    this.#counting = undefined;
    try {
      if (this.#descriptor === undefined) this.clearIfIdle();
      else fs.writeFileSync(this.#descriptor, countLine(this.#waiting.size));
    } catch {
      // The count stays too high, until the next request writes the file again or reports the fault.
      this.#close();
    }
  }

  #rewrite(durably: boolean): number {
    const text = heading + [...this.#open.values()].join("") + countLine(this.#waiting.size);
    if (durably || fs.existsSync(this.#path)) replaceFileSync(this.#path, text);
    else fs.writeFileSync(this.#path, text, { mode: 0o600 });
    this.#addedBytes = 0;
    return fs.openSync(this.#path, "a");
  }

  #close(): void {
    if (this.#descriptor !== undefined) fs.closeSync(this.#descriptor);
    this.#descriptor = undefined;
  }
}

function lineOf({ agent, leaseId, event }: Journaled): string {
  return `${JSON.stringify({ agent, leaseId, event })}\n`;
}

function isOutcome({ phase }: Event): boolean {
  return phase === "completed" || phase === "failed" || phase === "denied" || phase === "unknown";
}

/** A torn last line can be dropped: either its request was never sent, or its call is logged as unknown. */
function parsed(line: string): Journaled[] {
  try {
    const { agent, leaseId, event }: Partial<Journaled> = JSON.parse(line);
    return agent && leaseId && event?.id ? [{ agent, leaseId, event }] : [];
  } catch {
    return [];
  }
}
