// How many of the events in the gateway's journal still wait. The file also holds events that have been logged
// since, so the gateway writes a count whenever that falls, and each line after the last count is one more.
import { join } from "node:path";
import { readIfPresent } from "../../../infra/files.js";

const countOpening = '{"waiting":';

export const journalIn = (spoolFolder: string): string => join(spoolFolder, "gateway.journal");

export const countLine = (waiting: number): string => `${countOpening}${waiting}}\n`;

/** The events that have no receipt and are in no spool item. */
export function waitingInJournal(spoolFolder: string): number {
  const file = readIfPresent(journalIn(spoolFolder)) ?? Buffer.alloc(0);
  const whole = file.subarray(0, file.lastIndexOf("\n") + 1);
  // Before any count, the heading stands for none.
  const [count = "", ...later] = whole
    .toString("latin1", whole.lastIndexOf(`\n${countOpening}`) + 1)
    .trimEnd()
    .split("\n");
  return Number(/^\{"waiting":(\d+)/.exec(count)?.[1] ?? 0) + later.length;
}
