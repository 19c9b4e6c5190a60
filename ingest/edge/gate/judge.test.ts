import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { newApprover } from "../../../ledger/keys/approver.js";
import { scratchProject } from "../../../test/support/project.js";
import { withinControls } from "./answer.js";
import { defaultPolicy } from "./default-policy.js";
import type { Call } from "./judge.js";
import { missedSinceItsDefault } from "./older-default.js";
import { parsePolicy } from "./policy.js";

const judge = scratchProject();
const open =
  "version: 1\nclasses: { read_only: allow, write_low: allow, network_external: allow, unclassified: allow }\n";
const reason = (policy: string, call: string | Partial<Call>) =>
  judge(policy, typeof call === "string" ? { shell: call } : call).decision.reasons![0];

test("the most restrictive step wins, and each step keeps its own outcome", () => {
  const { ruling, decision, message } = judge(defaultPolicy, { shell: "ls my-file && npm publish; git push -f" });
  expect(ruling).toBe("steer");
  expect(decision.reasons).toEqual(["rule:force-push", "class:deploy"]);
  expect(decision.steps!.map((step) => `${step.name}: ${step.ruling}`)).toEqual([
    "ls: allow",
    "npm publish: ask",
    "git push: steer",
  ]);
  expect(JSON.stringify([decision, message])).not.toContain("my-file");
  expect(judge(defaultPolicy, { shell: "git push -f; cat .env" }).ruling).toBe("deny");
});

test("a record of many steps keeps the one that was denied", () => {
  const { decision } = judge(defaultPolicy, { shell: `${"ls;".repeat(100)} cat .env` });
  expect(decision.steps).toHaveLength(64);
  expect(decision.steps![0]).toEqual({ name: "cat", actionClass: "read_only", ruling: "deny", reason: "secret_path" });
});

test("bad syntax leaves no step of the command in the record", () => {
  expect(judge(defaultPolicy, { shell: "ls; git status; if" }).decision.steps!.map(({ name }) => name)).toEqual([
    "tool",
  ]);
});

test.for([
  [{ name: "Read", actionClass: "read_only", reads: ["src/a.ts"] }, "class:read_only"],
  [{ name: "Read", actionClass: "read_only", reads: ["src/../.env"] }, "secret_path"],
  [{ name: "Read", actionClass: "read_only", reads: ["keys/config"] }, "secret_path"],
  [{ name: "Grep", actionClass: "read_only", reads: [".."] }, "secret_path"],
  [{ name: "Write", actionClass: "write_low", writes: ["src/new/[id].ts"] }, "class:write_low"],
  [{ name: "Write", actionClass: "write_low", writes: ["dangling"] }, "path_not_allowed"],
  [{ name: "Edit", actionClass: "write_low", writes: [".claude/settings.local.json"] }, "protected_path"],
  [{ name: "WebFetch", actionClass: "network_external", urls: ["file:///etc/%73hadow"] }, "secret_path"],
] as [Partial<Call>, string][])("a tool's own paths are judged too: %j", ([call, expected]) => {
  expect(reason(defaultPolicy, call)).toBe(expected);
});

test("the tool allowlist knows an MCP tool by its server, whatever the provider calls it", () => {
  const policy = `${open}allow: { tools: [Read, "mcp__docs__*", "!mcp__docs__delete*"] }`;
  expect(reason(policy, { name: "mcp_docs_search", mcp: { server: "docs", tool: "search" } })).toBe(
    "class:unclassified",
  );
  expect(reason(policy, { name: "mcp_docs_delete_page", mcp: { server: "docs", tool: "delete_page" } })).toBe(
    "tool_not_allowed",
  );
  expect(reason(policy, "ls")).toBe("tool_not_allowed");
});

test.for([
  ["curl https://API.example.com:8443/a", "class:network_external"],
  ["git clone git@api.example.com:a/b.git", "class:network_external"],
  ["curl api.example.com.other.test", "host_not_allowed"],
  ["curl https://api.example.com@other.test/", "host_not_allowed"],
  ["wget other.test/?api.example.com", "host_not_allowed"],
  ['curl "$URL"', "host_not_allowed"],
])("the host allowlist answers %s with %s", ([command, expected]) => {
  expect(reason(`${open}allow: { hosts: "*.example.com" }`, command!)).toBe(expected);
});

test.for([
  ["/usr/bin/git -C src status | ls", "class:read_only"],
  ["npm run lint", "class:write_low"],
  ["npm run deploy lint", "program_not_allowed"],
  ["./git status", "program_not_allowed"],
  ["ls $(whoami)", "program_not_allowed"],
  ["git push", "program_not_allowed"],
])("the program allowlist answers %s with %s", ([command, expected]) => {
  expect(reason(`${open}allow: { programs: [ls, git, "!git push", npm run lint] }`, command!)).toBe(expected);
});

test("a rule replaces its class's outcome, but lifts no list", () => {
  const policy = `${open}rules: [{ name: tidy, commands: rm, paths: [./src, /etc], outcome: allow }]`;
  expect(reason(policy, "rm -r src/old")).toBe("rule:tidy");
  expect(reason(policy, "rm -r src/old docs")).toBe("class:write_high");
  expect(reason(policy, "rm -r /etc/old")).toBe("path_not_allowed");
});

test("a disposable folder does not make a project inside it disposable", () => {
  const policy = `${open}allow: { write: / }\npaths: { disposable: ["~", "**/gen/old"] }`;
  expect(["~/scratch", "src/gen/old/a", "src"].map((path) => reason(policy, `rm -r ${path}`))).toEqual([
    "class:write_low",
    "class:write_low",
    "class:write_high",
  ]);
});

test("a rule that restricts matches wherever its words stand", () => {
  const policy = `${open}rules: [{ name: main, commands: [git push main, my-tool wipe -xy], agents: cod*, outcome: deny }]`;
  for (const command of ["git -C a push -u origin main", "./bin/my-tool -y --all wipe -x", 'git push origin "$BRANCH"'])
    expect(reason(policy, command), command).toBe("rule:main");
  expect(reason(policy, "git push origin feature")).toBe("class:network_external");
  expect(reason(policy, { shell: "git push origin main", agent: "other" })).toBe("class:network_external");
});

test("a denial names the policy's own words for the rule, and what to do instead", () => {
  const message = (shell: string) => judge(defaultPolicy, { shell }).message;
  expect(message("cat prod.env")).toContain(`"*.env" in the policy's paths.secret keeps secret. Do without it`);
  expect(message("git restore src/a.ts")).toBe(
    `Evidence Ledger denied this call at "git restore" (class:write_high): the policy's classes.write_high forbids a change that cannot be undone. Keep the uncommitted work with "git stash", or undo only your own edits.`,
  );
  expect(message("touch /etc/a")).toContain("the policy's allow.write leaves out. Keep to the project");
});

test.for([
  ["bash", true],
  ["bash -i", true],
  ["env A=1 nohup zsh -l", true],
  ["sh -c 'exec sh'", true],
  ["bash < /dev/tty", true],
  [". /dev/stdin", true],
  ["python3", true],
  ["python3 -i a.py", true],
  ["node", true],
  ["sqlite3 app.db", true],
  ["vim a.txt", true],
  ["script -q /dev/null", true],
  ["docker exec -it web sh", true],
  ["bash a.sh", false],
  ["bash < a.sh", false],
  ["bash -c ls", false],
  ["python3 --version", false],
  ["python3 -m pytest", false],
  ["python3 - <<E\nprint(1)\nE", false],
  ["node --test", false],
  ["sqlite3 app.db 'select 1'", false],
  ["sqlite3 app.db 'insert into a values (1)'", false],
  ["psql -c 'create table a (b int)'", false],
  ["echo 1 | less", false],
  ["docker run --rm alpine ls", false],
] as const)("where the client can type into it unseen, %j is denied: %s", ([shell, isDenied]) => {
  expect(reason(open, { shell, hasTerminal: true }) === "terminal_input").toBe(isDenied);
  expect(reason(open, { shell })).not.toBe("terminal_input");
});

test("a pattern under ~/.claude follows the client to the folder that it uses instead", () => {
  const clientFolders = { ".claude": "/srv/claude-work" };
  const answers = [
    "touch $CLAUDE_CONFIG_DIR/plans/a.md",
    "touch /srv/claude-work/settings.json",
    "cat /srv/claude-work/.credentials.json",
  ];
  expect(answers.map((shell) => reason(defaultPolicy, { shell, clientFolders }))).toEqual([
    "class:write_low",
    "protected_path",
    "secret_path",
  ]);
});

test("the first release's default is still enforced, and is known for an older one even when edited", () => {
  const released = readFileSync(new URL("../../../test/fixtures/first-default-policy.yaml", import.meta.url), "utf8");
  const commands = ["npm test", "cat .env", "rm -rf /tmp/other", "git push -f", "git push --force-with-lease origin a"];
  expect(commands.map((shell) => judge(released, { shell }).ruling)).toEqual(["allow", "deny", "deny", "steer", "ask"]);
  const missed = (text: string) => missedSinceItsDefault(parsePolicy(text, "policy.yaml"));
  expect(missed(released.replace(/#.*/g, "").replace("- ~/.config/gcloud", "- ~/mine"))).toContain(".envrc");
  expect([missed(defaultPolicy), missed(open)]).toEqual([[], []]);
});

test("the provider's own allow is given only where a rule covers the whole call", () => {
  const policy = `${open}rules: [{ name: tests, commands: npm test, outcome: allow, nativeAllow: true }]`;
  const native = (shell: string) => judge(policy, { shell }).nativeAllow;
  expect(native("npm test -- --run 2>&1")).toBe(true);
  for (const command of ["ls", "npm test; ls", "npm test > a", "./npm test", "PATH=. npm test", "npm test $(ls)"])
    expect(native(command), command).toBe(false);
});

test("an outcome that the provider lacks becomes a denial that names the loss", () => {
  for (const ruling of ["ask", "steer"] as const) {
    const finding = { ruling, reason: "rule:a", message: "Do it otherwise." };
    expect(withinControls([finding], { ask: true, steer: true })).toEqual([finding]);
    expect(withinControls([finding], { ask: false, steer: false })).toMatchObject([
      { ruling: "deny", reason: `${ruling}_unsupported` },
      finding,
    ]);
  }
});

test.for([
  ["classes:\n  deploy: maybe", 3],
  ["classes:\n  depoly: ask", 3],
  ["rules:\n  - name: a\n    outcome: ask\n    quorum: 2", 5],
  ["rules:\n  - name: a\n    outcome: steer", 4],
  ["rules:\n  - name: a\n    outcome: allow\n    command: rm", 5],
  ["rules:\n  - name: a\n    outcome: deny\n    commands:", 5],
  ["approvals:\n  approvers:\n    - alice", 4],
  ["approvals:\n  expires: soon", 3],
  ["allow:\n  hosts:\n    - https://example.com", 4],
  ["paths:\n  secret:\n    - $HOME/.aws", 4],
  ["paths:\n  secret:\n    - ~alice/.aws", 4],
  ["rules:\n  - name: a\n    outcome: deny\n    hosts: localhost:5432", 5],
  ['rules:\n  - name: a\n    outcome: deny\n    agents: ["!trusted"]', 5],
  ['budgets:\n  - per: day\n    toolCalls: 1\n    agents: "!ci"', 5],
  ["budgets:\n  - per: day", 3],
  ["allow:\n  tools: [a\nrules: []", 4],
] as const)("a policy error names its line: %j", ([text, line]) => {
  expect(() => parsePolicy(`version: 1\n${text}\n`, "policy.yaml")).toThrow(`policy.yaml line ${line}:`);
});

test.for(["!git push", "! git push", "!rm", "*.npmjs.org", "*"])(
  "the bare pattern %s is refused, not misread",
  (bare) => {
    expect(() => parsePolicy(`version: 1\nallow:\n  programs:\n    - ${bare}\n    - ls\n`, "policy.yaml")).toThrow(
      "policy.yaml line 4: a value that starts with ! or * needs quotes",
    );
  },
);

test("a list can be used again through a YAML anchor, and a host may be an IPv6 address", () => {
  const { allow, rules } = parsePolicy(
    'version: 1\nallow: { hosts: &near ["[::1]", localhost] }\nrules: [{ name: a, hosts: *near, outcome: ask }]',
    "policy.yaml",
  );
  expect([allow.hosts, rules[0]?.hosts]).toEqual(Array(2).fill(["[::1]", "localhost"]));
});

test.for(["$LEDGER_HOME/", "$LEDGER_HOME/**", "~/.evidence-ledger"])(
  "protecting the home as %s keeps an agent from the ledger's commands",
  (home) => {
    const policy = `version: 1\nclasses: { security: allow }\npaths: { protected: "${home}" }`;
    expect(reason(policy, "ledger unfreeze")).toBe("protected_path");
    expect(reason(policy.replace(home, "~/other"), "ledger unfreeze")).toBe("class:security");
  },
);

test("the default policy's commented examples are valid", () => {
  const key = newApprover("first").signer.verifier.text;
  const examples = defaultPolicy.slice(defaultPolicy.indexOf("  # - name")).replace(/^( *)# /gm, "$1");
  const text =
    defaultPolicy.slice(0, defaultPolicy.indexOf("  # - name")) +
    examples.replace("NAME+ID+KEY", key).replace("quorum: 2", "quorum: 1");
  expect(parsePolicy(text, "policy.yaml")).toMatchObject({
    rules: { length: 6 },
    budgets: { length: 1 },
    minimums: { length: 1 },
  });
});
