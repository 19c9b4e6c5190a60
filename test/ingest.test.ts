import { readFileSync, writeFileSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parseVerifier } from "../ledger/proofs/note.js";
import { portable } from "../ledger/proofs/portable.js";
import { checkProof } from "../ledger/proofs/tlog-proof.js";
import { decodeEntry } from "../proto/entry.js";
import { encodeEvent } from "../proto/event.js";
import { encodeFrame } from "../proto/frame.js";
import { decodeReceipt } from "../proto/receipt.js";
import { aepEvent, cliPath, run, TestLedger } from "./support/ledger.js";
import { needProgram } from "./support/outside.js";

const ledger = new TestLedger();
let token: string;

beforeAll(async () => {
  await ledger.up();
  token = await ledger.lease("agent-a", "hook:observe,events:write,evidence:read");
});
afterAll(() => ledger.dispose());

const verdictOf = async (id: string) => (await ledger.call(`/api/v1/actions/${id}`, token)).body;

describe("the AEP route", () => {
  test("a lease and one event sent with curl end in a verified action", async (context) => {
    needProgram(context, "curl");
    const script = `
      ledger() { "${process.execPath}" "${cliPath}" "$@"; }
      LEASE="$(ledger lease issue --agent hook-agent --ttl 30m --scopes hook:observe --routes /hooks --models '*' --rpm 60)"
      EVENT_TIME="$(date -u +%Y-%m-%dT%H:%M:%SZ)"
      post() {
        curl -sS --noproxy '*' ${ledger.urls.bridge}/bridge/hooks/aep/0.1/events -H "authorization: Bearer $LEASE" -H "content-type: application/json" \\
          --data '{"aep_version":"0.1","id":"'$1'","type":"'$2'","time":"'$EVENT_TIME'","agent":{"slug":"example-agent"},"action":{"type":"tool_call","id":"action-amc-001"},"tool":{"type":"native","name":"Shell"}}' >&2
        ledger verify --action action-amc-001 | head -1
      }
      post evt-amc-001 action.requested
      post evt-amc-002 action.completed`;
    const { stdout } = await run("sh", ["-c", script], { env: ledger.env });
    expect(stdout.split("\n")).toEqual([
      "Record incomplete (partial): action-amc-001 (agent hook-agent, requested, observed from outside the agent)",
      "Record intact (verified): action-amc-001 (agent hook-agent, completed, observed from outside the agent)",
      "",
    ]);
  });

  test("a receipt proves its entry to anyone with the key, and a repeat gets the same index", async () => {
    const first = await ledger.postAep(token, aepEvent("proved", "requested"));
    const entry = Buffer.from(first.body.entry, "base64");
    const { index } = checkProof(
      portable,
      first.body.receipt,
      entry,
      parseVerifier(portable, await ledger.ok("keys", "show")),
    );
    expect(first).toMatchObject({
      status: 201,
      body: { ok: true, index, idempotentReplay: false, conformanceClaim: false },
    });
    expect(decodeEntry(entry, index)).toMatchObject({
      agent: "agent-a",
      trust: "observed",
      event: { claimedAgent: "example-agent" },
    });
    expect(await ledger.postAep(token, aepEvent("proved", "requested"))).toMatchObject({
      status: 200,
      body: { index, idempotentReplay: true },
    });
  });

  test("the same id with other bytes is refused and noted once, and the verdict stands", async () => {
    await ledger.postAep(token, [aepEvent("kept", "requested"), aepEvent("kept", "completed")]);
    const forged = aepEvent("kept", "failed", { id: "kept.completed" });
    for (const _ of [1, 2])
      expect(await ledger.postAep(token, forged)).toMatchObject({ status: 409, body: { code: "HOOK_EVENT_REPLAY" } });
    expect(await verdictOf("kept")).toMatchObject({ verdict: "verified", entries: [{}, {}, { phase: "note" }] });
    expect(await ledger.sql("SELECT event_id, code FROM rejections WHERE action_id = 'kept'")).toEqual([
      { event_id: "kept.completed", code: "event_conflict" },
    ]);
  });

  const changed = (extra: object) => JSON.stringify(aepEvent("bad", "completed", extra));
  const refusals: [string, string, number, string, string][] = [
    ["broken JSON", "{", 400, "HOOK_JSON_INVALID", "not valid JSON"],
    ["a repeated key", changed({}).replace("{", '{"id":"x",'), 400, "HOOK_JSON_AMBIGUOUS", '"id"'],
    ["a missing field", changed({ agent: {} }), 400, "HOOK_SCHEMA_INVALID", "agent.slug"],
    ["a time with no zone", changed({ time: "2026-01-05T10:00:00" }), 400, "HOOK_SCHEMA_INVALID", "time"],
    [
      "a long name",
      changed({ tool: { type: "native", name: "n".repeat(513) } }),
      400,
      "HOOK_SCHEMA_INVALID",
      "tool.name",
    ],
    ["a contradiction", changed({ action: { status: "failure" } }), 400, "HOOK_SCHEMA_INVALID", "action.status"],
    ["an MCP tool with no server", changed({ tool: { type: "mcp", name: "t" } }), 400, "HOOK_SCHEMA_INVALID", "server"],
    ["the other AEP", '{"aep":"0.1"}', 400, "HOOK_SCHEMA_INVALID", "another protocol"],
    ["deep nesting", `${"[".repeat(100_000)}`, 400, "HOOK_SCHEMA_INVALID", "64 levels"],
    ["an oversized event", changed({ content: "x".repeat(300_000) }), 413, "HOOK_PAYLOAD_TOO_LARGE", "262144 bytes"],
    ["a future time", changed({ time: "9999-01-01T00:00:00Z" }), 422, "HOOK_EVENT_FUTURE", "5 minutes"],
  ];

  test.for(refusals)("%s is refused by name", async ([, text, status, code, named]) => {
    expect(await ledger.postAep(token, text)).toMatchObject({
      status,
      body: { code, message: expect.stringContaining(named) },
    });
  });

  test("in a batch, each event gets the status that it would alone, and the rest go in", async () => {
    const { status, body } = await ledger.postAep(token, [
      aepEvent("mixed", "requested"),
      ...refusals.map(([, text]) => text),
      aepEvent("mixed", "completed"),
    ]);
    expect(status).toBe(200);
    expect(body.results.map((result: any) => result.status)).toEqual([
      201,
      ...refusals.map(([, , refusal]) => refusal),
      201,
    ]);
    expect((await verdictOf("mixed")).verdict).toBe("verified");
    expect((await ledger.postAep(token, Array(1001).fill("{}"))).status).toBe(413);
  });

  test("odd but valid values are recorded and verify, and no content is kept", async () => {
    const action = {
      input: { ratio: 0.7, big: "BIG", half: "\ud800", secret: "hunter2-planted" },
      error: { message: "hunter2-planted" },
    };
    const extra = {
      time: "2026-01-05T10:00:00.123456789Z",
      tool: { type: "native", name: "😀\ud800" },
      session: { id: "hunter2-planted" },
      metrics: { duration_ms: 0.7 },
      action,
    };
    const lines = (["requested", "completed"] as const).map((phase) =>
      JSON.stringify(aepEvent("odd", phase, extra)).replace('"BIG"', "9007199254740993"),
    );
    await ledger.postAep(token, lines);
    expect(await ledger.json("verify", "--session", "hunter2-planted")).toMatchObject({
      verdict: "verified",
      counts: { verified: 1 },
    });
    expect(await ledger.sql("SELECT name, requested_at, duration_ms FROM actions WHERE action_id = 'odd'")).toEqual([
      { name: "😀\ufffd", requested_at: "2026-01-05T10:00:00.123456Z", duration_ms: 0.7 },
    ]);
    expect(await run("grep", ["-rlD", "skip", "-e", "hunter2-planted", "-e", token, ledger.home])).toMatchObject({
      stdout: "",
    });
  });
});

describe("leases", () => {
  const post = (lease: string | undefined) => ledger.postAep(lease, aepEvent("guarded", "requested"));

  test("a missing, unknown, expired or revoked lease gets 401 and logs nothing", async () => {
    const [expired, revoked] = await Promise.all([
      ledger.lease("b", "hook:observe", "--ttl", "1ms"),
      ledger.lease("b", "hook:observe"),
    ]);
    await ledger.ok("lease", "revoke", revoked);
    const replies = await Promise.all([undefined, "evl_made_up", expired, revoked].map(post));
    expect(replies.map(({ status, body }) => `${status} ${body.code}`)).toEqual([
      "401 lease_missing",
      "401 lease_unknown",
      "401 lease_expired",
      "401 lease_revoked",
    ]);
    expect((await verdictOf("guarded")).reasons).toEqual(["action_not_found"]);
    expect((await ledger.json("lease", "list", "--agent", "b")).map((lease: any) => lease.state).sort()).toEqual([
      "expired",
      "revoked",
    ]);
  });

  test("the wrong scope or route gets 403", async () => {
    const leases = await Promise.all([
      ledger.lease("c", "events:write"),
      ledger.lease("c", "hook:observe", "--routes", "/openai"),
    ]);
    for (const lease of leases) expect((await post(lease)).status).toBe(403);
    expect((await ledger.call("/log/checkpoint", leases[0])).status).toBe(403);
  });

  test("events past the rate get 429, with Retry-After", async () => {
    const lease = await ledger.lease("d", "hook:observe", "--rpm", "2");
    const { body } = await ledger.postAep(
      lease,
      ["r1", "r2", "r3"].map((id) => aepEvent(id, "requested")),
    );
    expect(body.results.map((result: any) => result.status)).toEqual([201, 201, 429]);
    const { status, headers } = await post(lease);
    expect([status, Number(headers.get("retry-after")) > 1]).toEqual([429, true]);
  });

  test("every route but /healthz needs a credential", async () => {
    const { paths } = (await ledger.call("/openapi.json", token)).body;
    const guarded = Object.entries<any>(paths).filter(([, methods]) =>
      Object.values<any>(methods).every(({ security }) => security.length > 0),
    );
    expect(guarded.map(([path]) => path)).toEqual(
      expect.arrayContaining(["/api/v1/sql", "/api/v1/actions/{id}", "/log/tile/{path}", "/api/v1/events"]),
    );
    for (const [path, methods] of guarded)
      expect([path, (await ledger.call(path, undefined, methods.post && "{}")).status]).toEqual([path, 401]);
    expect((await ledger.call("/healthz", undefined)).status).toBe(200);
  });
});

describe("frames", () => {
  test("a protobuf frame is stored byte for byte as self-reported, without its bad events", async () => {
    const good = encodeEvent({ id: "p1", kind: "file", phase: "requested", actionId: "framed" });
    const record = encodeEvent({ id: "p2", kind: "system", phase: "note", record: { type: "lease", body: "{}" } });
    const reply = await ledger.call(
      "/api/v1/events",
      token,
      encodeFrame([Buffer.from("junk"), record, good]),
      "application/x-protobuf",
    );
    const { results } = decodeReceipt(reply.bytes);
    expect(results).toMatchObject([
      { status: 400 },
      { status: 400, message: expect.stringContaining("record") },
      { status: 201 },
    ]);
    const { entry } = (await ledger.call(`/api/v1/proofs/${(results[2] as any).index}`, token)).body;
    expect(Buffer.from(entry, "base64").includes(Buffer.from(good))).toBe(true);
    expect((await verdictOf("framed")).trust).toBe("self_reported");
  });

  test("a JSON frame cannot name its own agent or trust, and its session becomes a pseudonym", async () => {
    const event = { id: "j1", kind: "tool", phase: "requested", actionId: "json", sessionId: "chat 7" };
    const { body } = await ledger.call("/api/v1/events", token, {
      events: [event, { ...event, id: "j2", trust: "observed" }, null],
    });
    expect(body.results).toMatchObject([
      { status: 201 },
      { status: 400, message: expect.stringContaining('"trust"') },
      { status: 400 },
    ]);
    expect(await ledger.json("actions", "--session", "chat 7")).toMatchObject([
      { actionId: "json", sessionId: expect.stringMatching(/^ses_/) },
    ]);
  });
});

describe("import", () => {
  const lines = (["requested", "completed"] as const).map((phase) => JSON.stringify(aepEvent("past", phase)));
  const importing = (name: string, content: string | Buffer) => {
    writeFileSync(ledger.path(name), content);
    return ledger.run(["import", "--format", "aep", "--agent", "history", name, "--json"]);
  };

  test("it names the bad line, and the same events in any dress add nothing", async () => {
    const first = await importing("first.jsonl", `${lines[0]}\n\n{"id":\n${lines[1]}\n`);
    expect([first.code, JSON.parse(first.stdout)]).toMatchObject([3, { imported: 2, refused: 1 }]);
    expect(first.stderr).toContain("first.jsonl line 3");
    expect(await verdictOf("past")).toMatchObject({ verdict: "verified", trust: "imported" });

    const dressed = `\ufeff${lines.join("\r\n\r\n")}\r\n`;
    for (const content of [gzipSync(dressed), Buffer.from(dressed, "utf16le")]) {
      const again = await importing("again", content);
      expect([again.code, JSON.parse(again.stdout)]).toMatchObject([0, { imported: 0, repeats: 2 }]);
    }
  });

  test.for([
    ["package.json", "is an array or indented JSON, not JSON Lines. Check --format"],
    ["LICENSE", "holds nothing in the format aep"],
  ])("%s, a file of another kind, is a failure and never an import of nothing", async ([path, message]) => {
    expect(await importing("other.json", readFileSync(path))).toMatchObject({
      code: 1,
      stderr: expect.stringContaining(message),
    });
  });
});
