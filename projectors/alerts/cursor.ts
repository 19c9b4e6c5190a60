// How far the server's rules have read. Losing it costs little, since reading an entry again adds no second note.
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { readIfPresent, replaceFile } from "../../infra/files.js";
import type { Home } from "../../infra/home.js";
import type { Checkpoint } from "../../ledger/proofs/checkpoint.js";
import { parsedJson } from "../../proto/json.js";

const shape = z.object({ version: z.literal(1), origin: z.string(), index: z.number() });

const pathOf = (home: Home): string => join(home.alerts, "cursor.json");

export function readCursor(home: Home, { origin, size }: Checkpoint): number | undefined {
  const file = readIfPresent(pathOf(home));
  const cursor = file && shape.safeParse(parsedJson(file)).data;
  return cursor?.origin === origin && cursor.index <= size ? cursor.index : undefined;
}

export function writeCursor(home: Home, origin: string, index: number): Promise<void> {
  // A home that was deleted must stay so, and so its root is never made here.
  if (!readIfPresent(home.format)) return Promise.resolve();
  mkdirSync(home.alerts, { recursive: true, mode: 0o700 });
  return replaceFile(pathOf(home), JSON.stringify({ version: 1, origin, index }));
}
