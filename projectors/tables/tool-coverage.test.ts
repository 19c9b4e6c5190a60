import { DuckDBInstance } from "@duckdb/node-api";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { coverageOf } from "../../ledger/coverage/coverage.js";
import { signerOf } from "../../ledger/keys/keyring.js";
import { actionsOf } from "../../ledger/lifecycle/action.js";
import { healthEvent, hookInstallFold, installedEvent, removedEvent } from "../../ledger/state/installs.js";
import { foldRecords, recordEvent } from "../../ledger/state/record.js";
import { Projection } from "../projection.js";

const auditor = signerOf("test/auditor", new Uint8Array(32));

/** A log in the making. Its clock moves a second with each entry. */
class Story {
  readonly entries: any[] = [];
  seconds = 0;

  add(agent: string, channel: string, event: any) {
    const index = this.entries.length;
    const recordedAtMicros = ++this.seconds * 1e6;
    const logged = { id: `e${index}`, ...event, timeMicros: undefined };
    const attested = { index, agent, channel, trust: "observed", recordedAtMicros };
    this.entries.push({ ...attested, event: logged, sourceDigest: Buffer.from(logged.id) });
    return this;
  }

  record(event: any) {
    return this.add("_ledger", "ledger", event);
  }

  install(agent = "a", provider = "claude-code") {
    const terms: any = { id: `${agent}-${provider}`, agent, provider, leaseId: `ls${this.entries.length}` };
    const digests = { handlers: "", script: "", fallback: "" };
    Object.assign(terms, { mode: "observe", scope: "user", content: "none", events: [], digests });
    return this.record(installedEvent(terms, auditor));
  }

  remove(agent = "a", provider = "claude-code") {
    return this.record(removedEvent(`${agent}-${provider}`, auditor));
  }

  asks(callIds: (string | undefined)[], more: any = {}) {
    const { agent = "a", channel = "gateway", provider = "anthropic", phase = "completed", ...rest } = more;
    const event = { kind: "llm", actionId: `m${this.entries.length}`, sessionId: "s", adapter: "claude-code", ...rest };
    const llm = { provider, toolRequests: callIds.map((callId) => ({ callId, name: "Bash" })) };
    return this.add(agent, channel, { ...event, phase: "requested" }).add(agent, channel, { ...event, phase, llm });
  }

  sees(callId: string | undefined, { agent = "a", channel = "hook", sessionId = "s" }: any = {}) {
    const event = { kind: "tool", name: "Shell", actionId: `t${this.entries.length}`, sessionId, callId };
    return this.add(agent, channel, { ...event, phase: "requested" }).add(agent, channel, {
      ...event,
      phase: "completed",
    });
  }

  /** Logs the last event once more, as happens past the repeat window. */
  repeats() {
    const last = this.entries.at(-1);
    return last && !last.event.record ? this.add(last.agent, last.channel, last.event) : this;
  }

  fold() {
    const own = this.entries.filter(({ event }) => event.actionId);
    const ids = [...new Set(own.map(({ event }) => event.actionId))];
    const actions = ids.flatMap((id) => actionsOf(own.filter(({ event }) => event.actionId === id)));
    return coverageOf(actions, own, foldRecords(hookInstallFold, this.entries));
  }

  async tables() {
    const instance = await DuckDBInstance.create();
    onTestFinished(() => instance.closeSync());
    const connection = await instance.connect();
    const log: any = {
      size: this.entries.length,
      rootAt: () => new Uint8Array(32),
      entry: (at: number) => this.entries[at],
    };
    await (await Projection.open(connection, "test", log))?.apply(log, this.entries, log.size);
    return async (sql: string) => (await connection.runAndReadAll(sql)).getRowsJS() as any[][];
  }
}

const hooked = () => new Story().install();

test.for<[string, Story, string[]]>([
  ["a call that both saw is corroborated", hooked().asks(["1"]).sees("1"), ["corroborated"]],
  ["the hook may be logged first", hooked().sees("1").asks(["1"]), ["corroborated"]],
  ["a call that an installed hook missed is a gap", hooked().asks(["1", "2"]).sees("2"), ["gap", "corroborated"]],
  ["with no hook there is no gap", new Story().asks(["1"]), ["unobserved"]],
  ["a removed hook owes nothing", hooked().remove().asks(["1"]), ["unobserved"]],
  ["a hook installed afterwards owes nothing", new Story().asks(["1"]).install(), ["unobserved"]],
  ["a hook owes nothing for another client", hooked().asks(["1"], { adapter: "generic-cli" }), ["unobserved"]],
  ["a call that no routed model asked for is unrequested", hooked().asks([]).sees("1"), ["unrequested"]],
  ["a session that was never routed cannot be compared", hooked().sees("1"), ["not_comparable"]],
  [
    "Gemini's calls cannot be compared",
    hooked().asks(["1"], { provider: "gemini" }).sees(undefined),
    ["not_comparable", "not_comparable"],
  ],
  ["a reused id must be seen each time", hooked().asks(["1"]).sees("1").asks(["1"]), ["corroborated", "gap"]],
  ["the agent's own word corroborates nothing", hooked().asks(["1"]).sees("1", { channel: "api" }), ["gap"]],
  ["a reply that was cut short asks for nothing", hooked().asks(["1"], { phase: "failed" }), []],
  ["a repeated reply counts once", hooked().asks(["1"]).repeats().sees("1"), ["corroborated"]],
  [
    "a hook under another agent's name still counts",
    hooked().asks(["1", "2"], { agent: "b" }).sees("1"),
    ["corroborated", "gap"],
  ],
])("%s", ([, story, expected]) => {
  expect(story.fold().map(({ coverage, gap }) => (gap ? "gap" : coverage))).toEqual(expected);
});

test("the table and the fold agree on every session, and so does the session's verdict", async () => {
  const rarely = (usual: string, ...others: string[]) => fc.constantFrom(usual, usual, usual, ...others);
  const [agent, callId] = [rarely("a", "b"), fc.constantFrom("1", "2", "3", undefined)];
  const provider = rarely("claude-code", "codex");
  const reply = { provider: rarely("anthropic", "gemini"), phase: rarely("completed", "failed"), adapter: provider };
  const asks = fc.tuple(
    fc.array(callId, { maxLength: 3 }),
    fc.record({ agent, channel: rarely("gateway", "api"), ...reply }),
  );
  const sees = fc.tuple(callId, fc.record({ agent, channel: rarely("hook", "aep", "api") }));
  const step = fc.oneof(
    {
      weight: 3,
      arbitrary: asks.map(
        ([ids, more]) =>
          (s: Story, sessionId: string) =>
            s.asks(ids, { ...more, sessionId }),
      ),
    },
    {
      weight: 3,
      arbitrary: sees.map(
        ([id, more]) =>
          (s: Story, sessionId: string) =>
            s.sees(id, { ...more, sessionId }),
      ),
    },
    fc.tuple(fc.constantFrom("install", "remove", "repeats"), agent, provider).map(
      ([change, ...whose]) =>
        (s: Story) =>
          s[change](...whose),
    ),
  );
  const story = new Story();
  for (const [number, steps] of fc.sample(fc.array(step, { maxLength: 10 }), { seed: 4, numRuns: 300 }).entries())
    for (const apply of steps) apply(story, `s${number}`);
  const folded = story.fold();
  const sql = await story.tables();
  const rows = await sql(
    "SELECT session_id, agent, call_id, name, coverage, llm_action_id, action_id, gap FROM tool_coverage",
  );
  const lines = (all: unknown[][]) => all.map((row) => JSON.stringify(row)).sort();
  const fields = ["sessionId", "agent", "callId", "name", "coverage", "llmActionId", "actionId", "gap"] as const;
  expect(lines(rows)).toEqual(lines(folded.map((call) => fields.map((field) => call[field]))));
  expect(new Set(folded.map(({ coverage, gap }) => `${coverage} ${gap}`)).size).toBe(5);

  const partial = await sql("SELECT DISTINCT session_id FROM sessions WHERE verdict = 'partial'");
  expect(new Set(partial.flat())).toEqual(new Set(folded.filter(({ gap }) => gap).map(({ sessionId }) => sessionId)));
});

test("the timeline shows when capture worked and when it was blind, and claims nothing for a silence", async () => {
  const story = hooked().asks(["1"]).sees("1").asks(["2"]).asks(["3"]).sees("4");
  story.seconds = 2000;
  story.sees(undefined).record(healthEvent({ leaseId: "ls0" } as any, { state: "fail_closed", reasons: ["drift"] }));
  story.remove().record(recordEvent("spool_gap", { item: "0001.77.2.a.spool" }));
  const sql = await story.tables();
  expect(
    await sql(
      "SELECT source, state, cause, epoch(started_at), epoch(ended_at) FROM capture_timeline WHERE agent = 'a'",
    ),
  ).toEqual([
    ["gateway", "working", null, 2, 9],
    ["gateway", "blind", "unrequested_call", 10, null],
    ["hook", "working", null, 4, 5],
    ["hook", "blind", "coverage_gap", 7, 10],
    ["hook", "working", null, 10, 11],
    ["hook", "working", null, 2001, 2002],
    ["hook", "blind", "drift", 2003, 2004],
    ["hook", "blind", "hook_removed", 2004, null],
    ["spool", "blind", "spool_gap", 2005, null],
  ]);
});
