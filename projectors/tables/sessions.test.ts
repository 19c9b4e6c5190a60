// `judgeSession` says what a session is, and the tables must say the same.
import { DuckDBInstance } from "@duckdb/node-api";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { modelCallsOf, usageOf } from "../../ledger/coverage/usage.js";
import { judgeSession } from "../../ledger/verify/judge-session.js";
import { Projection } from "../projection.js";

/** A log in which one conversation goes on under one run after another. */
class Conversation {
  run = 0;

  constructor(
    readonly entries: any[] = [],
    readonly client = "c",
  ) {}

  add(channel: string, event: any) {
    const index = this.entries.length;
    const logged = { id: `e${index}`, sessionId: this.client, ...event };
    const attested = { index, agent: this.client, channel, trust: channel === "import" ? "imported" : "observed" };
    this.entries.push({ ...attested, recordedAtMicros: index, event: logged, sourceDigest: Buffer.from(logged.id) });
    return this;
  }

  action(channel: string, event: any, outcome: any = {}) {
    const shared = { actionId: `a${this.entries.length}`, ...event };
    return this.add(channel, { ...shared, phase: "requested" }).add(channel, {
      ...shared,
      phase: "completed",
      ...outcome,
    });
  }

  wrapped(by: "gateway" | "hook") {
    const sessionId = `${this.client}-run${++this.run}`;
    const note = { kind: "session", phase: "note" };
    this.action("wrapper", { kind: "process", sessionId, actionId: sessionId });
    this.add(by, { ...note, cause: "client_session", sessionId, name: this.client, parentActionId: sessionId });
    return by === "hook"
      ? this.add(by, { ...note, cause: "run_session", name: sessionId })
      : this.reply("gateway", "0");
  }

  reply(channel: string, callId: string | undefined, more: any = {}) {
    const parentActionId = this.run > 0 ? `${this.client}-run${this.run}` : undefined;
    const { phase = "completed", toolRequests, adapter } = more;
    return this.action(
      channel,
      { kind: "llm", parentActionId, adapter },
      { phase, callId, llm: { inputTokens: 1, toolRequests } },
    );
  }

  tool(channel: string, callId: string, phase = "completed") {
    return this.action(
      channel,
      { kind: "tool", callId, cause: channel === "import" ? "coverage_gap" : undefined },
      { phase },
    );
  }

  judged(sessionId = this.client, installs = new Map()) {
    const session = judgeSession(sessionId, this.entries, installs);
    const { calls, inputTokens } = usageOf(modelCallsOf(session.actions));
    const gaps = session.calls.filter(({ gap }) => gap).length;
    return { actions: session.actions.length, verdict: session.verdict, gaps, calls, inputTokens };
  }
}

test.for<[string, Conversation, number]>([
  ["the gateway and the transcript saw one call", new Conversation().reply("gateway", "1").reply("import", "1"), 1],
  ["the gateway and a framework saw one call", new Conversation().reply("api", "1").reply("gateway", "1"), 1],
  [
    "the transcript has a call that the gateway lacks",
    new Conversation().reply("gateway", "1").reply("import", "2"),
    2,
  ],
  [
    "a transcript with no ids gives way to the gateway",
    new Conversation().reply("gateway", "1").reply("import", undefined),
    1,
  ],
  ["a server that repeats its ids made two calls", new Conversation().reply("gateway", "1").reply("gateway", "1"), 2],
])("%s", ([, conversation, calls]) => {
  expect(conversation.judged().calls).toBe(calls);
});

test("a conversation that is resumed under a second run is shared out between the two", () => {
  const talk = new Conversation().tool("hook", "0").wrapped("gateway").tool("hook", "1");
  talk.wrapped("hook").tool("hook", "2", "unknown");
  expect(talk.judged("c-run1")).toMatchObject({ actions: 4, verdict: "verified" });
  expect(talk.judged("c-run2")).toMatchObject({ actions: 2, verdict: "partial" });
  expect(talk.judged("c")).toMatchObject({ actions: 4, verdict: "partial" });
});

test("a script in Codex's code mode is no gap, and any other call that the hook missed still is", () => {
  const installs = new Map([["lease", { agent: "c", provider: "codex", fromMicros: 0 }]]);
  const asks = (name: string) => ({ adapter: "codex", toolRequests: [{ callId: name, name }] });
  const talk = new Conversation()
    .reply("gateway", "1", asks("exec"))
    .tool("hook", "exec-1")
    .reply("gateway", "2", asks("wait"));
  expect(judgeSession("c", talk.entries, installs as any).calls.map(({ coverage }) => coverage)).toEqual(
    Array(3).fill("not_comparable"),
  );
  expect(talk.reply("gateway", "3", asks("write_stdin")).judged("c", installs)).toMatchObject({
    gaps: 1,
    verdict: "partial",
  });
});

test.for([7, 100_000])("every session has the same figures in SQL, at %i entries a transaction", async (batch) => {
  const id = fc.constantFrom("1", "2", "3");
  const step = fc.oneof(
    fc.tuple(fc.constant("wrapped"), fc.constantFrom("gateway", "hook")),
    fc.tuple(fc.constant("reply"), fc.constantFrom("gateway", "import"), fc.option(id, { nil: undefined })),
    fc.tuple(
      fc.constant("tool"),
      fc.constantFrom("hook", "import"),
      id,
      fc.constantFrom("completed", "completed", "unknown"),
    ),
  );
  const entries: any[] = [];
  const samples = fc.sample(fc.array(step, { minLength: 1, maxLength: 8 }), {
    seed: 9,
    numRuns: batch < 100 ? 15 : 200,
  });
  for (const [number, steps] of samples.entries()) {
    const talk: any = new Conversation(entries, `c${number}`);
    for (const [method, ...args] of steps) talk[method](...args);
  }
  const instance = await DuckDBInstance.create();
  onTestFinished(() => instance.closeSync());
  const connection = await instance.connect();
  const log: any = { size: entries.length, rootAt: () => new Uint8Array(32), entry: (at: number) => entries[at] };
  for (let start = 0; start < log.size; start += batch) {
    const end = Math.min(log.size, start + batch);
    // Opened anew each time, as after a restart.
    await (await Projection.open(connection, "test", log))?.apply(log, entries.slice(start, end), end);
  }
  const rows = await connection.runAndReadAll(`
    SELECT session_id, actions::INT AS actions, verdict, gaps::INT AS gaps, model_calls::INT AS calls, input_tokens::INT AS "inputTokens"
    FROM sessions`);
  const sessions: any[] = rows.getRowObjectsJS();
  const all = new Conversation(entries);
  expect(sessions).toEqual(sessions.map(({ session_id }) => ({ session_id, ...all.judged(session_id) })));
  const actions = new Set(entries.flatMap(({ event }) => event.actionId ?? []));
  expect(sessions.reduce((sum, { actions }) => sum + actions, 0)).toBe(actions.size);
});
