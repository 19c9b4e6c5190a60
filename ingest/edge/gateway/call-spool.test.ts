import fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import type { Event } from "../../../proto/event.js";
import { Spool } from "../delivery/spool.js";
import { CallSpool } from "./call-spool.js";

function scratch() {
  const folder = fs.mkdtempSync(join(tmpdir(), "ledger-journal-"));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  return { folder, journal: new CallSpool(folder), depth: () => new Spool(folder).waitingEvents() };
}

const step = (actionId: string, phase: Event["phase"], name = "a-model") => ({
  agent: "bot",
  leaseId: "ls_1",
  event: { id: `${actionId}.${phase}`, actionId, kind: "llm", phase, name } as const,
});

test("the spool's depth counts the journal's events until each is safe elsewhere", async () => {
  const { folder, journal, depth } = scratch();
  expect(depth()).toBe(0);
  journal.add([step("a", "requested"), step("b", "requested", '\n{"waiting":9}')]);
  expect(depth()).toBe(2);
  await journal.settled(step("a", "requested").event);
  expect(depth()).toBe(1);
  journal.add([step("a", "completed")]);
  fs.appendFileSync(join(folder, "gateway.journal"), '{"waiting":0');
  expect(depth()).toBe(2);
});

test("a journal that is compacted keeps its open calls, and its count", async () => {
  const { folder, journal, depth } = scratch();
  const [large, done] = [step("large", "requested", "x".repeat(5_000_000)), step("large", "completed")];
  journal.add([step("open", "requested"), step("waits", "requested"), large, done]);
  await Promise.all([step("open", "requested"), large, done].map(({ event }) => journal.settled(event)));
  journal.add([step("new", "requested")]);
  expect([depth(), fs.statSync(join(folder, "gateway.journal")).size < 1000]).toEqual([2, true]);
});

test("what a crash left stays in the journal until it is safe elsewhere", async () => {
  const { folder, journal, depth } = scratch();
  journal.add([step("a", "requested"), step("b", "requested"), step("a", "completed")]);
  await journal.settled(step("a", "requested").event);

  const ids = ["a.requested", "b.requested", "a.completed", "b.unknown"];
  const restart = () => {
    const next = new CallSpool(folder);
    const events = next.recover().map(({ event }) => event);
    next.clearIfIdle();
    return { next, events };
  };
  expect(restart().events.map(({ id }) => id)).toEqual(ids);
  const { next, events } = restart();
  expect(events.map(({ id }) => id)).toEqual(ids);
  await Promise.all(events.map((event) => next.settled(event)));
  expect([depth(), fs.readdirSync(folder)]).toEqual([0, []]);
});
