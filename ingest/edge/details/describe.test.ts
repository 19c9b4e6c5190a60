import { execFileSync } from "node:child_process";
import { mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { decodeDetails } from "../../../ledger/details/format.js";
import { redact } from "../../../ledger/vault/redact.js";
import { detailLimits, detailsText } from "./bounded.js";
import { commitsIn, describeCall } from "./describe.js";
import { commitsSince, placeOf } from "./repository.js";

const cwd = realpathSync(mkdtempSync(join(tmpdir(), "ledger-details-")));
mkdirSync(join(cwd, "lib"));
afterAll(() => rmSync(cwd, { recursive: true }));

/** As a reader gets them: bounded, redacted once more by the vault, and parsed. */
const kept = (details: any) => decodeDetails(redact(detailsText(details)))!;
const ofShell = (shell: string) => kept(describeCall({ name: "Bash", input: {}, shell }, { cwd }));
const touched = ({ files, hosts }: any) => [
  ...files.map(({ access, path }: any) => `${access} ${path.replace(`${cwd}/`, "")}`),
  ...hosts.map(({ host }: any) => host),
];

// These commands are only described. None is run.
test.for<[string, string, string[]]>([
  ["npm test", "npm test", []],
  ["cat .env", "cat .env", ["read .env"]],
  ["cd lib && echo x > ../a.txt", "cd lib && echo x > ../a.txt", ["write a.txt"]],
  ["cp a.txt b.txt", "cp a.txt b.txt", ["read a.txt", "write b.txt"]],
  ["cp a.txt lib", "cp a.txt lib", ["read a.txt", "write lib/a.txt"]],
  ["rm -r old", "rm -r old", ["delete old"]],
  ["./tool build --fast", "./tool build --fast", []],
  ["cat $UNKNOWN/x", "cat $UNKNOWN/x", []],
  ["curl -s https://API.example.com/v1", "GET api.example.com", ["api.example.com"]],
  ["curl -d @body.json https://api.example.com", "POST api.example.com", ["read body.json", "api.example.com"]],
  ["curl -XDELETE https://api.example.com/1", "DELETE api.example.com", ["api.example.com"]],
  ["cat > a.py <<EOF\nprint(1)\nEOF", "cat > a.py <<EOF …", ["write a.py"]],
  ["echo 'never closed", "echo 'never closed", []],
])("%s", ([command, summary, uses]) => {
  const details = ofShell(command);
  expect([details.summary, details.command, touched(details)]).toEqual([summary, command, uses]);
});

test.for<[any, string]>([
  [{ name: "Edit", input: {}, writes: [join(cwd, "src/math.js")] }, "Edit src/math.js"],
  [{ name: "read_file", input: {}, reads: ["/etc/hosts"] }, "Read /etc/hosts"],
  [{ name: "Grep", input: { pattern: "TODO" }, reads: ["."] }, 'Search "TODO" in .'],
  [{ name: "WebFetch", input: {}, urls: ["https://example.com/a"] }, "Fetch example.com"],
  [
    { name: "mcp__db__drop", input: { table: "users" }, mcp: { server: "db", tool: "drop" } },
    'db: drop {"table":"users"}',
  ],
  [{ name: "TodoWrite", input: null }, "TodoWrite"],
])("a tool's summary: %j", ([use, summary]) => {
  expect(describeCall(use, { cwd }).summary).toBe(summary);
});

const secret = "hunter22hunter22";
test.for([
  `curl https://me:${secret}@example.com/`,
  `curl -u me:${secret} https://example.com/`,
  `curl -H "Authorization: Bearer ${secret}" https://example.com/`,
  `curl 'https://example.com/?key=${secret}&page=2'`,
  `curl 'https://example.com/?a=1&access_token=${secret}'`,
  `mysql -u root -p${secret} shop`,
  `deploy --api-key ${secret}`,
  `DB_PASSWORD="${secret}" ./run`,
  `echo ${"x".repeat(detailLimits.summary - 15)} ghp_${secret}${secret}`,
])("a secret is in no field, not even the start of it: %s", (command) => {
  expect(JSON.stringify([ofShell(command), kept({ prompt: `Please run ${command}` })])).not.toContain("hunt");
});

test("text that only looks like the start of a secret leaves the part readable", () => {
  for (const end of ["token=", "password: ", "secret='", 'token="', "--password ", "curl -u a:", "token=\\"]) {
    const details = { summary: end, command: end, files: [{ path: end, access: "read", source: "observed" }] };
    expect(kept({ ...details, commits: [{ id: "abc1234", subject: end }] })).toMatchObject(details);
  }
});

test("what is too long is cut and marked, and odd text stays text", () => {
  const long = ofShell(
    `touch ${Array.from({ length: 5000 }, (_, place) => `f${place}`)
      .slice(0, 4000)
      .join(" ")}`,
  );
  expect([long.cut, long.command?.length, long.files?.length]).toEqual([
    true,
    detailLimits.command,
    detailLimits.items,
  ]);
  expect(ofShell(`echo ${"x".repeat(500)}`).cut).toBe(false);
  expect(kept({ prompt: "\u001b[2J<b>\0\ud800 é" }).prompt).toBe("\u001b[2J<b>\0\ufffd é");
});

test("the branch and a quiet commit are read from a linked worktree", () => {
  const git = (...args: string[]) =>
    execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd, encoding: "utf8" });
  git("init", "-q", "-b", "main", "top");
  expect(commitsIn({ stdout: git("-C", "top", "commit", "--allow-empty", "-m", "First") })).toEqual([
    { id: git("-C", "top", "log", "--format=%h").trim(), subject: "First" },
  ]);
  git("-C", "top", "worktree", "add", "-q", "-b", "fix/sum", "../side");
  git("-C", "side", "commit", "-q", "--allow-empty", "-m", "Second");
  const repository = join(cwd, "side");
  expect(placeOf(join(repository, "deep"))).toMatchObject({ repository, branch: "fix/sum" });
  expect(commitsSince(repository, 0)).toEqual([
    { id: git("-C", "side", "rev-parse", "HEAD").trim(), subject: "Second" },
  ]);
  expect(commitsSince(repository, Date.now() + 5000)).toEqual([]);
});
