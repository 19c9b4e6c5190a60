import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import fc from "fast-check";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { actionsOf } from "../ledger/lifecycle/action.js";
import type { Log } from "../ledger/log/log.js";
import { subjects } from "../proto/subjects.js";
import { WrittenLog } from "../test/support/written-log.js";
import { Projection } from "./projection.js";
import { subjectOf } from "./subject.js";

const folder = mkdtempSync(join(tmpdir(), "ledger-projection-"));
let log: Log;

/** Tidy actions, among others whose steps lie thousands of entries apart and come from several agents. */
beforeAll(async () => {
  const written = await WrittenLog.open(folder);
  const step = fc.tuple(
    fc.nat(1500),
    fc.constantFrom("requested", "requested", "completed", "failed", "unknown", "note"),
    fc.constantFrom("a", "a", "a", "b", "ab"),
  );
  for (const [place, [id, phase, agent]] of fc.sample(step, { seed: 1, numRuns: 3000 }).entries()) {
    written.action(`tidy${place}`).action(id % 10 === 0 ? `tidy${id * 2}` : `far${id}`, [phase], agent);
  }
  log = (await written.commit()).store.log;
});
afterAll(() => rmSync(folder, { recursive: true }));

async function emptyTables() {
  const instance = await DuckDBInstance.create();
  onTestFinished(() => instance.closeSync());
  const connection = await instance.connect();
  const projection = (await Projection.open(connection, "test", log))!;
  async function expectFirst(size: number) {
    const byId = new Map<string, any[]>();
    for (const entry of log.entries(0, size)) {
      const { actionId } = entry.event;
      if (actionId) byId.set(actionId, [...(byId.get(actionId) ?? []), entry]);
    }
    const expected = [...byId.values()]
      .flatMap(actionsOf)
      .map(({ first, actionId, agent, state, verdict, reasons }) => [
        first.index,
        actionId,
        agent,
        state,
        verdict,
        reasons,
      ])
      .sort((left: any, right: any) => left[0] - right[0]);
    const read = async (sql: string) => (await connection.runAndReadAll(sql)).getRowsJS();
    expect(
      await read("SELECT first_log_index::INT, action_id, agent, state, verdict, reasons FROM actions ORDER BY 1"),
    ).toEqual(expected);
    expect(await read("SELECT count(*)::INT, (SELECT size::INT FROM internal.cursor) FROM events")).toEqual([
      [size, size],
    ]);
  }
  return { projection, expectFirst };
}

test.for([100_000, 2048, 777])(
  "each action has one row, judged from all its steps, at %i entries a transaction",
  async (step) => {
    const { projection, expectFirst } = await emptyTables();
    projection.batches = { ...projection.batches, transactionEntries: step };
    await projection.catchUp(log, log.size);
    await expectFirst(log.size);
  },
);

test("a transaction that is told to stop keeps what it had done, and the next goes on from there", async () => {
  const { projection, expectFirst } = await emptyTables();
  const stopping = new AbortController();
  const read = log.entry.bind(log);
  const reading = vi.spyOn(log, "entry").mockImplementation((index) => {
    if (index === 5000) stopping.abort();
    return read(index);
  });
  await projection.catchUp(log, log.size, stopping.signal);
  reading.mockRestore();
  await expectFirst(4864);
  await projection.catchUp(log, log.size);
  await expectFirst(log.size);
});

test("a transaction that fails leaves no row behind", async () => {
  const { projection, expectFirst } = await emptyTables();
  function* entries() {
    yield* log.entries(0, 5000);
    throw new Error("a tile is damaged");
  }
  await expect(projection.apply(log, entries(), log.size)).rejects.toThrow("a tile is damaged");
  await expectFirst(0);
  await projection.apply(log, log.entries(), log.size);
  await expectFirst(log.size);
});

test("an entry's subject, read from its bytes, is that of its agent, kind and phase", () => {
  const entries = [...log.entries()];
  expect(entries.map(({ bytes, index }) => subjectOf(bytes, index))).toEqual(
    entries.map(({ agent, event }) => subjects.event(agent, event.kind, event.phase)),
  );
});
