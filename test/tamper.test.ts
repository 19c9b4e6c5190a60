import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { DuckDBInstance } from "@duckdb/node-api";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { locateHome } from "../infra/home.js";
import { openEvidence } from "../ledger/evidence.js";
import { encodeSegment, segmentName } from "../ledger/index/segment.js";
import { loadKeyring } from "../ledger/keys/keyring.js";
import { signText } from "../ledger/proofs/signed-text.js";
import { verifyAction } from "../ledger/verify/action.js";
import { verifyAll } from "../ledger/verify/all.js";
import { aepEvent, run, TestLedger } from "./support/ledger.js";
import { needProgram } from "./support/outside.js";

// The action "bad" looks verified in the older copy. Its conflicting outcome comes later, inside the index's one segment.
const source = new TestLedger();
const older = source.path("older");
let key: string;
let conflictIndex: number;

beforeAll(async () => {
  await source.up();
  const token = await source.lease("agent-a", "hook:observe");
  const filler = (batch: number) =>
    Array.from({ length: 1000 }, (_, place) => aepEvent(`filler-${batch}-${place}`, "requested"));
  const session = { id: "chat" };
  await source.postAep(
    token,
    ["good", "bad"].flatMap((id) => [aepEvent(id, "requested", { session }), aepEvent(id, "completed")]),
  );
  await source.down();
  cpSync(source.home, older, { recursive: true });
  await source.up();
  await source.postAep(token, filler(0));
  conflictIndex = (await source.postAep(token, aepEvent("bad", "failed"))).body.index;
  for (const batch of [1, 2, 3, 4]) await source.postAep(token, filler(batch));
  await source.sql("SELECT 1");
  await source.down();
  key = await source.ok("keys", "show");
});
afterAll(() => source.dispose());

function copy(from = source.home) {
  const ledger = TestLedger.forTest();
  cpSync(from, ledger.home, { recursive: true });
  return { ledger, home: locateHome(ledger.home), at: (path: string) => join(ledger.home, path) };
}

function flip(path: string, offset?: number): void {
  const bytes = readFileSync(path);
  bytes[offset ?? bytes.length >> 1]! ^= 1;
  writeFileSync(path, bytes);
}

const onlyFileIn = (folder: string) => join(folder, readdirSync(folder)[0]!);

test("untouched, the log verifies and the conflict fails closed", async () => {
  expect(await source.run(["verify", "--all"])).toMatchObject({ code: 0 });
  expect(await source.run(["verify", "--action", "bad"])).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(`${conflictIndex})`),
  });
  expect(await source.json("verify", "--session", "chat")).toMatchObject({
    verdict: "fail_closed",
    counts: { verified: 1, fail_closed: 1 },
  });
});

test("tlogcheck accepts the log, a proof and an old checkpoint, and refuses a damaged copy", async (context) => {
  const tlogcheck = needProgram(context, "tlogcheck");
  await source.ok("proof", "--index", "300", "--out", "proof", "--entry-out", "entry");
  const log = join(source.home, "log");
  const checks = [
    ["log", log, key],
    ["proof", "proof", key, "entry"],
    ["consistent", log, key, join(older, "log/checkpoint")],
  ];
  for (const args of checks) expect(await run(tlogcheck, args, { cwd: source.folder })).toMatchObject({ code: 0 });
  const { at } = copy();
  flip(at("log/tile/entries/001"));
  expect((await run(tlogcheck, ["log", at("log"), key])).code).not.toBe(0);
});

describe("a damaged log", () => {
  const damages: [string, string, (at: (path: string) => string) => void][] = [
    [
      "a byte of the conflicting entry",
      "tampered",
      (at) => flip(at("log/tile/entries/003"), readFileSync(at("log/tile/entries/003")).indexOf("bad.failed")),
    ],
    ["a byte of another entry", "tampered", (at) => flip(at("log/tile/entries/009"))],
    ["a byte of the newest entries", "tampered", (at) => flip(onlyFileIn(at("log/tile/entries/019.p")))],
    ["a byte of a hash tile", "tampered", (at) => flip(at("log/tile/0/003"))],
    ["a byte of an upper tile", "tampered", (at) => flip(onlyFileIn(at("log/tile/1/000.p")))],
    ["a byte of log/checkpoint", "tampered", (at) => flip(at("log/checkpoint"), 60)],
    ["a byte of keys/checkpoint", "tampered", (at) => flip(at("keys/checkpoint"), 42)],
    ["a byte of the public key", "untrusted_key", (at) => flip(at("keys/log.vkey"), 70)],
    ["a missing bundle", "tampered", (at) => rmSync(at("log/tile/entries/003"))],
    ["a dropped tail", "tampered", (at) => rmSync(at("log/tile/entries/019.p"), { recursive: true })],
    ["an emptied log", "rollback", (at) => rmSync(at("log"), { recursive: true })],
    [
      "an older log/ and journal/",
      "rollback",
      (at) => {
        for (const folder of ["log", "journal"]) {
          rmSync(at(folder), { recursive: true });
          cpSync(join(older, folder), at(folder), { recursive: true });
        }
      },
    ],
  ];

  test.for(damages)(
    "%s fails closed as %s, and the home turns read-only with nothing deleted",
    async ([, reason, damage]) => {
      const { ledger, home, at } = copy();
      damage(at);
      const files = () =>
        ["log", "keys"].flatMap((folder) =>
          existsSync(at(folder)) ? readdirSync(at(folder), { recursive: true }) : [],
        );
      const before = files();
      expect(await verifyAll(home)).toMatchObject({ verdict: "fail_closed", reasons: [reason] });
      expect(verifyAction(home, "bad").verdict).toBe("fail_closed");
      expect(await ledger.run(["up", "--detach", "--only", "ledger"])).toMatchObject({
        code: 1,
        stderr: expect.stringContaining("--new-log"),
      });
      expect(files()).toEqual(before);
    },
  );

  test("a byte of the journal is caught after a crash", async () => {
    const { ledger, home, at } = copy(older);
    await ledger.up("--only", "ingest,ledger");
    await ledger.postAep(await ledger.lease("agent-a", "hook:observe"), aepEvent("bad", "failed"));
    // The tiles of before, with the journal and checkpoint of now, are what a crash would leave.
    const crashed = copy(older);
    for (const path of ["journal", "keys/checkpoint"]) cpSync(at(path), crashed.at(path), { recursive: true });
    expect(verifyAction(crashed.home, "bad").reasons).toEqual(verifyAction(home, "bad").reasons);
    const journal = onlyFileIn(crashed.at("journal"));
    flip(journal, readFileSync(journal).indexOf("bad.failed"));
    expect([verifyAction(crashed.home, "bad").reasons, (await verifyAll(crashed.home)).reasons]).toEqual([
      ["tampered"],
      ["tampered"],
    ]);
  });

  test("a whole older home is caught by a checkpoint kept elsewhere", async () => {
    const { ledger } = copy(older);
    const since = (home: string) => ["verify", "--all", "--since-checkpoint", join(home, "log/checkpoint")];
    expect(await ledger.json(...since(source.home))).toMatchObject({ verdict: "fail_closed", reasons: ["rollback"] });
    expect((await source.json(...since(older))).verdict).toBe("verified");
  });

  test("every checkpoint in a file counts, whether it holds notes, saved replies or a proof", async () => {
    const { ledger } = copy(older);
    const notes = [older, source.home].map((home) => readFileSync(join(home, "log/checkpoint"), "utf8"));
    const files = [
      notes.join("\r\n"),
      notes.map((checkpoint) => JSON.stringify({ checkpoint })).join("\n"),
      await source.ok("proof", "--index", "0", "--json"),
    ];
    for (const text of files) {
      writeFileSync(ledger.path("kept"), text);
      const since = ["verify", "--all", "--since-checkpoint", ledger.path("kept")];
      expect([(await ledger.json(...since)).reasons, (await source.json(...since)).reasons]).toEqual([
        ["rollback"],
        [],
      ]);
    }
  });

  test("--new-log archives it, still verifiable, and the new log cites its checkpoint", async () => {
    const { ledger, at } = copy();
    const lastGood = readFileSync(at("log/checkpoint"), "utf8");
    flip(at("log/tile/entries/009"));
    await ledger.up("--new-log");
    expect(await ledger.ok("keys", "show")).not.toBe(key);
    expect(await ledger.sql("SELECT body ->> 'previous' AS previous FROM records")).toEqual([{ previous: lastGood }]);
    expect(verifyAction(locateHome(onlyFileIn(at("archive"))), "good").verdict).toBe("verified");
  });
});

describe("damage to what is derived", () => {
  test.for([
    ["a byte of the manifest", (at: any) => flip(at("index/manifest"))],
    [
      "an emptied segment",
      (at: any) => writeFileSync(onlyFileIn(at("index")), Buffer.alloc(readFileSync(onlyFileIn(at("index"))).length)),
    ],
    ["a missing index", (at: any) => rmSync(at("index"), { recursive: true })],
  ] as const)("%s hides no entry, is reported, and is rebuilt", async ([, damage]) => {
    const { ledger, home, at } = copy();
    damage(at);
    expect(verifyAction(home, "bad")).toMatchObject({
      reasons: ["outcome_conflict"],
      warnings: [expect.stringContaining("ledger rebuild")],
    });
    expect((await verifyAll(home)).warnings).toHaveLength(1);
    await ledger.ok("rebuild");
    expect(await verifyAll(home)).toMatchObject({ verdict: "verified", warnings: [] });
  });

  test("an older index hides no entry", () => {
    const { home, at } = copy();
    cpSync(join(older, "index"), at("index"), { recursive: true });
    expect(verifyAction(home, "bad").reasons).toEqual(["outcome_conflict"]);
  });

  test("an index that the key holder signed falsely is exposed by the audit", async () => {
    const { home, at } = copy();
    const manifest = openEvidence(home).manifest!;
    const { info, parts } = encodeSegment(manifest.segments[0]!, new Uint32Array(2));
    writeFileSync(at(`index/${segmentName(info)}`), Buffer.concat(parts));
    writeFileSync(
      at("index/manifest"),
      signText("index", { ...manifest, segments: [info] }, loadKeyring(home).auditor),
    );
    expect((await verifyAll(home)).reasons).toEqual(["entries_omitted"]);
  });

  test("an edited row changes no verdict, and a damaged database is made again", async () => {
    const { ledger, home } = copy();
    const instance = await DuckDBInstance.create(home.database);
    const connection = await instance.connect();
    await connection.run("UPDATE actions SET verdict = 'verified' WHERE action_id = 'bad'");
    connection.closeSync();
    instance.closeSync();
    expect(verifyAction(home, "bad").verdict).toBe("fail_closed");
    flip(home.database, 10);
    expect(await ledger.sql("SELECT verdict FROM actions WHERE action_id = 'bad'")).toEqual([
      { verdict: "fail_closed" },
    ]);
  });
});

describe("a bundle", () => {
  let lines: string[];
  beforeAll(async () => {
    const ledger = new TestLedger();
    cpSync(source.home, ledger.home, { recursive: true });
    for (const [name, ...selector] of [
      ["bad", "--action", "bad"],
      ["good", "--action", "good"],
      ["chat", "--session", "chat"],
    ]) {
      await ledger.ok("export", ...selector, "--out", source.path(`${name}.jsonl`));
    }
    await ledger.dispose();
    lines = readFileSync(source.path("bad.jsonl"), "utf8").trim().split("\n");
  });

  /** Verifies in an empty folder with no home, which must stay that way. */
  async function asStranger(content: string | Buffer, ...flags: string[]) {
    const stranger = TestLedger.forTest();
    mkdirSync(stranger.path("empty"));
    writeFileSync(stranger.path("empty/bundle"), content);
    const { code, stdout } = await stranger.run(["verify", "--bundle", "bundle", "--json", ...flags], {
      cwd: stranger.path("empty"),
    });
    expect(existsSync(stranger.home)).toBe(false);
    return { code, ...JSON.parse(stdout) };
  }

  test("of one action verifies with only the key, in any dress, and reveals no other action", async () => {
    const text = readFileSync(source.path("good.jsonl"), "utf8");
    expect(await asStranger(gzipSync(`\ufeff${text.replaceAll("\n", "\r\n\r\n")}`), "--key", key)).toMatchObject({
      code: 0,
      verdict: "verified",
      actionId: "good",
    });
    const entries = text
      .trim()
      .split("\n")
      .flatMap((line) => JSON.parse(line).entry ?? []);
    expect(entries.map((entry) => /good|bad|filler/.exec(Buffer.from(entry, "base64").toString())?.[0])).toEqual([
      "good",
      "good",
    ]);
  });

  test("proves nothing by its own key, and shows that key to confirm", async () => {
    const report = await asStranger(readFileSync(source.path("good.jsonl")));
    expect(report).toMatchObject({
      code: 1,
      reasons: ["untrusted_key"],
      findings: [{ detail: expect.stringContaining(key) }],
    });
    expect((await source.json("verify", "--bundle", "good.jsonl")).verdict).toBe("verified");
  });

  test("of a session holds whole actions, and is partial when one of them fails closed", async () => {
    const actions = [
      { actionId: "good", verdict: "verified" },
      { actionId: "bad", reasons: ["outcome_conflict"] },
    ];
    expect(await asStranger(readFileSync(source.path("chat.jsonl")), "--key", key)).toMatchObject({
      code: 3,
      verdict: "partial",
      actions,
      warnings: [expect.stringContaining("(coverage_gap) are not judged")],
    });
  });

  const good = () => readFileSync(source.path("good.jsonl"), "utf8").trim().split("\n");
  test.for([
    ["unchanged", "outcome_conflict", () => lines],
    ["without its conflicting line", "entries_omitted", () => lines.toSpliced(3, 1)],
    ["without its statement", "entries_omitted", () => lines.slice(0, 3)],
    ["without its header", "tampered", () => lines.slice(1)],
    ["with two lines swapped", "tampered", () => [0, 2, 1, 3, 4].map((place) => lines[place])],
    ["with another bundle's statement", "entries_omitted", () => [...lines.slice(0, 3), good().at(-1)]],
    [
      "with another entry under the same proof",
      "tampered",
      () => lines.with(3, JSON.stringify({ ...JSON.parse(lines[3]!), entry: JSON.parse(lines[2]!).entry })),
    ],
    [
      "with an edited statement",
      "tampered",
      () => [...lines.slice(0, 3), lines[4]!.replace('count\\":3', 'count\\":2')],
    ],
  ] as const)("of a failing action, %s, fails closed as %s", async ([, reason, edited]) => {
    expect(await asStranger(edited().join("\n"), "--key", key)).toMatchObject({
      code: 1,
      verdict: "fail_closed",
      reasons: [reason],
    });
  });
});
