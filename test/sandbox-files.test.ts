import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { Island } from "./support/island.js";
import { needProgram } from "./support/outside.js";

const island = new Island((machine) =>
  machine.ok(`
    mkdir -p ~/.ssh ~/.aws ~/beside ~/.cache/huggingface fixtures/.ssh "odd * dir"
    for file in ~/.ssh/id_ed25519 ~/.aws/credentials ~/beside/notes ~/.cache/huggingface/token .env \\
      fixtures/test.key fixtures/.ssh/config "odd * dir"/$'new\\nline.pem'; do echo made-up-secret > "$file"; done
    echo KEY= > .env.example; echo scratch.txt > ~/.gitignore; git config --global core.excludesFile '~/.gitignore'
    ledger hooks install --provider claude-code --mode control; ledger policy init; ledger policy seal
    git add fixtures .env.example .gitignore; git commit -qm First`),
);

/** Shell that prints each command that succeeded. */
const trying = (...commands: string[]) =>
  commands.map((one) => `(${one}) 2>/dev/null >&2 && echo ${JSON.stringify(one)}`).join("\n");

test("it writes only where the policy allows, and its /tmp is its own", async () => {
  const { lines } = await island.sandboxed(
    trying(
      "touch made",
      "touch ~/.cache/kept",
      "touch /tmp/island-private",
      "touch ~/out",
      "touch ../beside/out",
      "touch /etc/out",
      "touch /out",
    ),
  );
  expect(lines).toEqual(["touch made", "touch ~/.cache/kept", "touch /tmp/island-private"]);
  const paths = [`${island.project}/made`, `${island.user}/.cache/kept`, "/tmp/island-private"];
  expect(paths.map((path) => existsSync(path))).toEqual([true, true, false]);
});

test("the command says that the ledger is outside, and not that it is down", async () => {
  const { stdout } = await island.sandboxed("ledger status 2>&1");
  expect(stdout).toMatch(/^ledger_unavailable: this is a sandbox.*Run this in a terminal outside/);
});

test("started in the user's home, it warns, and the ledger's home still cannot be moved or read", async () => {
  const { lines, summary } = await island.sandboxed(
    trying("mv .evidence-ledger gone", "ls .evidence-ledger/keys", "ls app"),
    "cd",
  );
  expect(lines).toEqual(["ls app"]);
  expect(summary.warnings).toEqual([expect.stringContaining("your whole home")]);
});

test("no secret, key or socket of the ledger is there, by any name or link", async () => {
  const { stdout } = await island.sandboxed(
    `ln .env hard; ln -s ~/.ssh/id_ed25519 soft; cat hard soft /proc/1/root/$HOME/.ssh/* <&9; rm -f hard soft
    grep -rsl -D skip made-up-secret ~ ; cat .env.example; echo; cd ~/.evidence-ledger; find . -type f -o -type s | sed 's/hk_[0-9a-f]*/ID/' | sort`,
    "exec 9< ~/.ssh/id_ed25519",
  );
  expect(stdout).not.toContain("made-up-secret");
  expect(stdout.slice(stdout.indexOf("KEY=")).split(/\n+/)).toEqual([
    ...[
      "KEY=",
      "./git-attributes",
      "./git-ignore",
      "./hooks/ID/fallback.mjs",
      "./hooks/ID/handler.sh",
      "./hooks/ID/lease",
    ],
    ...["./run/ingest.sock", "./sandbox.cjs", ""],
  ]);
  expect(stdout.slice(0, stdout.indexOf("KEY="))).not.toMatch(/^\//m);
});

test("it cannot change its hooks, switch them off, or change git's settings", async () => {
  const { lines } = await island.sandboxed(
    trying(
      "echo >> .claude/settings.local.json",
      "echo {} > .claude/settings.json",
      "mv .claude gone",
      "echo > ~/.evidence-ledger/hooks/*/handler.sh",
      "mv ~/.evidence-ledger ~/gone",
      `mv ${island.folder} /tmp/gone`,
      "git config core.fsmonitor true",
      "touch .git/hooks/pre-commit",
      "mv .git gone",
      "unshare -rm umount .env",
      "git branch spare",
    ),
  );
  expect(lines).toEqual(["git branch spare"]);
});

test("the socket in its home takes a hook's payloads and nothing else, and the bridge only its own events", async () => {
  const { lines } = await island.sandboxed(`
    ask() { curl -s -o /dev/null -w '%{http_code}\\n' "$@"; }
    cd ~/.evidence-ledger
    for path in records submissions sandbox/policy hooks/../records hooks/observe; do
      ask --path-as-is --unix-socket run/ingest.sock -H @$(echo hooks/*/lease) --json {} http://localhost/$path
    done
    for path in api/v1/lease log/checkpoint; do ask -H "authorization: Bearer $LEDGER_LEASE" $LEDGER_URL/$path; done`);
  expect(lines).toEqual(["403", "403", "403", "403", "200", "200", "403"]);
});

test("git works, and takes a hidden file for neither new nor changed", async () => {
  const { stdout, code } = await island.sandboxed(
    `set -e; git switch -qc work; echo one > work.txt; touch scratch.txt; git add -A; git commit -qm Work
    echo two > work.txt; git stash -q; git stash pop -q; git reset -q --hard; git status --short; git switch -q -; git merge -q work`,
  );
  expect({ stdout, code }).toEqual({ stdout: "", code: 0 });
  expect(await island.ok("git show --name-only --format= HEAD | grep -vx made")).toBe("work.txt");
  expect(await island.ok("git status --short | grep -v '^??' || true; git show HEAD:fixtures/test.key")).toBe(
    "made-up-secret",
  );
  expect(island.read("fixtures/test.key")).toBe("made-up-secret\n");
});

test("a linked worktree can commit, and a .git file that leads elsewhere gives nothing", async () => {
  const inTree = await island.sandboxed(
    "touch a; git add a; git commit -qm Tree && echo committed",
    "git worktree add -q ~/tree; cd ~/tree",
  );
  expect(inTree.lines).toEqual(["committed"]);
  const forged = await island.sandboxed(
    "ls ~/beside ~/app/.git/config",
    "mkdir ~/forged; cd ~/forged; echo 'gitdir: ../beside' > .git",
  );
  expect(forged.stdout.match(/No such file/g)).toHaveLength(2);
});

test("a compiler, a server of its own, the SDK and a proxied MCP server work", async (context) => {
  needProgram(context, "gcc");
  const call = (id: number, method: string, params: object) => JSON.stringify({ jsonrpc: "2.0", id, method, params });
  const hello = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
  await island.write(
    "mcp.jsonl",
    `${call(1, "initialize", hello)}\n${call(2, "tools/call", { name: "echo", arguments: { message: "mcp" } })}\n`,
  );
  const { stdout, summary } = await island.sandboxed(`
    echo 'int main() { return 7; }' > /tmp/a.c; gcc -o /tmp/a /tmp/a.c; /tmp/a; echo compiled $?
    node -e 'const s = http.createServer((_, r) => r.end("served")).listen(5000, "127.0.0.1", () =>
      child_process.exec("curl -s localhost:5000", (_, out) => (console.log(out), s.close())))'
    node --input-type=module -e 'const { logTrace } = await import("${island.package}/dist/adapters/sdk/index.js");
      await logTrace({ agentId: "bot", type: "tool_call", data: { tool: "from-sdk" } })'
    (cat mcp.jsonl; until grep -q Echo /tmp/replies; do sleep 0.1; done) |
      ledger mcp proxy --agent bot -- ${island.package}/node_modules/.bin/mcp-server-everything > /tmp/replies; grep -o 'Echo: mcp' /tmp/replies`);
  expect(stdout).toMatch(/^compiled 7\nserved\n.*^Echo: mcp$/ms);
  expect(summary.sandbox.connections).toBe(0);
  const rows = await island.sql(
    "SELECT DISTINCT name, trust FROM events WHERE name IN ('from-sdk', 'echo') ORDER BY 1",
  );
  expect(rows).toEqual(["echo", "from-sdk"].map((name) => ({ name, trust: "self_reported" })));
});

test("the system calls that no namespace confines are refused", async (context) => {
  needProgram(context, "gcc");
  await island.write(
    "calls.c",
    `#include <errno.h>\n#include <stdio.h>\n#include <sys/ioctl.h>\n#include <sys/socket.h>\n#include <sys/syscall.h>\n#include <unistd.h>
    #define TRY(call) printf("%d ", (call) < 0 ? errno : 0)
    int main() { TRY(socket(AF_UNIX, SOCK_STREAM, 0)); TRY(socket(AF_VSOCK, SOCK_STREAM, 0));
      TRY(ioctl(-1, TIOCSTI, "")); TRY(syscall(SYS_keyctl, -1)); TRY(syscall(SYS_io_uring_setup, 0, 0)); }`,
  );
  const { stdout } = await island.sandboxed("gcc -o /tmp/calls calls.c && /tmp/calls; grep CapEff /proc/self/status");
  expect(stdout).toBe("0 97 1 38 38 CapEff:\t0000000000000000\n");
});

test("the log has the profile's digest, and the vault the profile", async () => {
  const { summary } = await island.sandboxed("true");
  const story = JSON.parse(await island.ok(`ledger --json show ${summary.sessionId}`));
  expect(story).toMatchObject({ verdict: "verified", sandboxProfile: summary.sandbox.profile });
  const profile = JSON.parse(await island.ok(`ledger vault show --action ${summary.actionId} --role profile --raw`));
  expect(profile).toMatchObject({ version: 1, client: null, hosts: ["*"] });
});

test("exit codes, signals and input pass through, and nothing outlives the run or its wrapper", async () => {
  const wrap = 'exec ledger wrap any --sandbox -- bash -c "$1"';
  const fed = await island.sh('echo fed | ledger wrap any --sandbox -- bash -c "$1"', "cat; sleep 600 & exit 3");
  expect(fed).toMatchObject({ code: 3, stdout: "fed\n", stderr: expect.not.stringContaining("Warning") });

  const asked = await island.start(wrap, "trap 'echo asked; exit 4' TERM; echo up; sleep 600 & wait");
  asked.child.kill("SIGTERM");
  expect(await asked.ended).toMatchObject({ code: 4, stdout: "up\nasked\n" });
  const interrupted = await island.start(wrap, "echo up; sleep 600; echo on");
  process.kill(-interrupted.child.pid!, "SIGINT");
  expect(await interrupted.ended).toMatchObject({ signal: "SIGINT", stdout: "up\n" });

  const killed = await island.start(wrap, "touch lock; exec 8< lock; flock 8; echo up; setsid sleep 600 & wait");
  killed.child.kill("SIGKILL");
  await island.ok("flock -w 20 lock true");
  await island.sandboxed("true");
  expect(readdirSync(join(island.user, ".evidence-ledger/run")).filter((name) => name.startsWith("sandbox"))).toEqual(
    [],
  );
});

test("on a terminal it has job control, follows the size, and gets one SIGINT", async (context) => {
  needProgram(context, "tmux");
  const tmux = (...args: string[]) => island.ok('tmux -f /dev/null -S ~/tmux.sock "$@"', ...args);
  const shows = (text: string | RegExp) =>
    expect.poll(() => tmux("capture-pane", "-p", "-J"), { timeout: 30_000 }).toMatch(text);
  const type = (line: string) => tmux("send-keys", "-l", `${line}\r`);
  await island.write(
    "chat.cjs",
    `let count = 0; process.on("SIGINT", () => console.log("interrupt", ++count));
    process.stdout.on("resize", () => console.log("size", process.stdout.columns));
    process.stdin.on("data", (line) => console.log("got", \`\${line}\`.trim())).on("end", () => console.log("total", count));
    console.log("terminal", process.stdin.isTTY, process.stdout.columns);`,
  );
  await tmux("new-session", "-d", "-x", "150", "-y", "60", "bash --norc");
  context.onTestFinished(async () => void (await tmux("kill-server")));
  await type("ledger wrap any --sandbox -- bash -c 'echo own > /dev/tty; exec node chat.cjs'");
  await shows(/^own\nterminal true 150/m);
  await tmux("send-keys", "C-c");
  await shows("interrupt 1");
  await tmux("send-keys", "C-z");
  await shows("Stopped");
  await tmux("resize-window", "-x", "130");
  await type("fg");
  await shows("size 130");
  await tmux("send-keys", "C-d");
  await shows(/^total 1$.*Verify it/ms);

  await type("clear; ledger wrap any --sandbox -- node chat.cjs | cat");
  await shows("terminal true undefined");
  await type("typed");
  await shows("got typed");
  await tmux("send-keys", "C-d");
  await shows(/^total 0$.*Verify it/ms);
});

test("without a working bubblewrap it refuses with the remedy, and runs nothing", async () => {
  const attempt = (path: string) => island.sh(`PATH=${path} ledger wrap any --sandbox -- /bin/touch ran`);
  await island.ok(`mkdir -p ~/refusing node_modules/.bin
    printf '#!/bin/sh\\necho "bwrap: setting up uid map: Permission denied" >&2; exit 1' > ~/refusing/bwrap
    printf '#!/bin/sh\\n/bin/touch ran' > node_modules/.bin/bwrap; chmod +x ~/refusing/bwrap node_modules/.bin/bwrap`);
  const bin = `${island.folder}/bin`;
  for (const path of [bin, `$PWD/node_modules/.bin:${bin}`])
    expect(await attempt(path)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/sandbox_unavailable.*apt install bubblewrap/),
    });
  expect(await attempt("~/refusing:$PATH")).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/uid map.*user namespaces/),
  });
  expect(existsSync(`${island.project}/ran`)).toBe(false);
  const last = await island.sql(
    "SELECT phase, cause FROM events WHERE kind = 'process' ORDER BY log_index DESC LIMIT 2",
  );
  expect(last).toEqual([
    { phase: "failed", cause: "not_started" },
    { phase: "requested", cause: null },
  ]);
});
