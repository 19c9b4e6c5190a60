import { expect, test } from "vitest";
import { digestReply } from "../../ingest/edge/hooks/denial.js";
import { HookService } from "../../ingest/edge/hooks/service.js";
import { LedgerError } from "../../proto/errors.js";
import { decodeEvent } from "../../proto/event.js";
import { hookProviders } from "./providers.js";

const digestKey = Buffer.alloc(32, 1);
const install: any = { agent: "a", provider: "claude-code", scope: "user", leaseId: "ls", health: [{ eventIndex: 1 }] };

/** A service whose gate gives these rulings in turn, over a log in memory. */
function gated(...rulings: string[]) {
  const seen = { frames: [] as any[][], calls: [] as any[], isDown: false };
  const host: any = {
    origin: "test",
    digestKey: () => digestKey,
    recall: () => seen.frames.flat(),
    onLogged() {},
    async keep(from: object, events: any[]) {
      await new Promise(setImmediate);
      if (seen.isDown) throw new LedgerError("ledger_unavailable", "no receipt");
      seen.frames.push(events.map(({ bytes, sourceDigest }) => ({ ...from, event: decodeEvent(bytes), sourceDigest })));
      return events.map((_, index) => ({ status: 201, index }));
    },
    gate: {
      async decide(call: object) {
        const ruling = rulings[seen.calls.push(call) - 1];
        return {
          ruling,
          decision: { ruling, reasons: ["rule"] },
          message: "Do it another way.",
          nativeAllow: false,
        };
      },
    },
  };
  const service = new HookService(host, hookProviders, () => {});
  let process = 0;
  const call = {
    session_id: "s",
    cwd: "/work/sub",
    tool_name: "Bash",
    tool_use_id: "id",
    tool_input: { command: "rm x" },
  };
  const payloadOf = (changes: object) =>
    Buffer.from(JSON.stringify({ ...call, hook_event_name: "PreToolUse", ...changes }));
  return {
    seen,
    ask: (changes = {}) =>
      service.deliver(install, { payload: payloadOf(changes), id: String(++process), gated: true, startedIn: "/work" }),
    phases: () => seen.frames.map((frame) => frame.map(({ event }) => event.phase)),
  };
}

test("a steer's request, decision and denial are one frame, logged before the reply that it binds", async () => {
  const { ask, phases, seen } = gated("steer");
  const reply = await ask();
  expect(JSON.parse(reply).hookSpecificOutput).toMatchObject({
    permissionDecision: "deny",
    permissionDecisionReason: "Do it another way.",
  });
  expect(phases()).toEqual([["requested", "decided", "denied"]]);
  expect(seen.frames[0]?.[1].event.decision.replyDigest).toBe(digestReply(digestKey, reply));
  expect(seen.calls).toMatchObject([{ shell: "rm x", cwd: "/work/sub", projectRoot: "/work" }]);
});

test("the retry of a denied call is a new action with a new decision, and a repeat of an open one is neither", async () => {
  const { ask, phases, seen } = gated("deny", "ask");
  await ask();
  const replies = await Promise.all([ask(), ask()]);
  expect(replies).toEqual(Array(2).fill(expect.stringContaining('"ask"')));
  expect(phases()).toEqual([
    ["requested", "decided", "denied"],
    ["requested", "decided"],
  ]);
  expect(new Set(seen.calls.map(({ actionId }) => actionId)).size).toBe(2);
});

test("an allow with no receipt is never sent", async () => {
  const { ask, seen } = gated("allow", "allow");
  seen.isDown = true;
  await expect(ask()).rejects.toMatchObject({ code: "ledger_unavailable" });
  seen.isDown = false;
  expect(await ask()).toBe("");
});

test.for([
  ["Bash", { cmd: "rm -r src" }],
  ["Bash", { command: ["rm", "-r", "src"] }],
  ["Write", { path: "/etc/hosts" }],
  ["Read", '{"file_path":".env"}'],
  ["WebFetch", null],
])("%s with the input %j is denied, since the gate would not see what it touches", async ([tool_name, tool_input]) => {
  const { ask, phases, seen } = gated("allow");
  expect(await ask({ tool_name, tool_input })).toContain("denied this call (payload_unreadable)");
  expect([phases(), seen.calls]).toEqual([[["requested", "decided", "denied"]], []]);
});

test.for(["Glob", "Grep", "TodoWrite", "mcp__docs__search"])("%s need name no path", async (tool_name) => {
  expect(await gated("allow").ask({ tool_name, tool_input: {} })).toBe("");
});
