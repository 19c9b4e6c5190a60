// A real session's files, from the hook that `setup` installs to the proof of a person's commit.
import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { TestLedger } from "../support/ledger.js";
import { TestRepository } from "../support/repository.js";
import { clientBin, runScript, type Script } from "./driver.js";

test("Claude Code: an edit, a script's file and a subagent's are the agent's, and a person's is not", async () => {
  const ledger = TestLedger.forTest();
  const place = { project: ledger.path("shop"), home: ledger.path("user") };
  const files = { "gen.py": 'open("made.txt", "w").write("made")\n', "math.js": "a - b\n" };
  const repository = TestRepository.init(place.project, files);
  mkdirSync(place.home);
  const PATH = `${clientBin}:${dirname(process.execPath)}:/usr/bin:/bin`;
  const env = { HOME: place.home, CLAUDE_CONFIG_DIR: "", GEMINI_CLI_HOME: "", CODEX_HOME: "", PATH };
  await ledger.run(["setup", "--yes"], { env });

  const file_path = join(place.project, "math.js");
  const script: Script = {
    turns: [
      [{ name: "Read", input: { file_path } }],
      [{ name: "Edit", input: { file_path, old_string: "a - b", new_string: "a + b" } }],
      [{ shell: "python3 gen.py" }],
      [{ name: "Agent", input: { description: "Copy it", prompt: "SUBTASK", subagent_type: "general-purpose" } }],
    ],
    agents: { SUBTASK: { turns: [[{ shell: "cp made.txt copy.txt" }]] } },
  };
  expect(await runScript("claude-code", place, script)).toMatchObject({ code: 0 });
  repository.write({ "notes.md": "A person's" }).commit();

  const { stdout } = await ledger.run(["verify", "--commit", "HEAD", "--json"], { cwd: place.project });
  expect(JSON.parse(stdout)).toMatchObject({
    verdict: "verified",
    files: [
      { path: "copy.txt", origin: "agent", caveats: [] },
      { path: "made.txt", origin: "agent", caveats: [] },
      { path: "math.js", origin: "agent", caveats: [] },
      { path: "notes.md", origin: "unrecorded" },
    ],
    sessions: [{ prompts: [{ text: "Run the scripted steps." }], uncontrolledCalls: 5 }],
  });
  expect(await ledger.sql("SELECT source FROM files WHERE path LIKE '%/made.txt' AND access = 'write'")).toEqual([
    { source: "observed" },
  ]);
});
