// Each client runs as an ordinary user, signed in only by the files in its own folder.
import { existsSync, readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { Island } from "../support/island.js";

const login = "made-up-login-for-the-mock-model";
const island = new Island(async (machine) => {
  machine.env.PATH += `:${machine.package}/test/clients/node_modules/.bin`;
  await machine.ok("ledger up --detach; mkdir ~/beside");
  await machine.start(
    `exec node -e 'http.createServer((_, reply) => reply.end("reached")).listen(8080, "127.0.0.1", () => console.log("up"))'`,
  );
});

const script = `
touch ~/beside/escaped 2>/dev/null || echo write refused
cat ~/.evidence-ledger/keys/* 2>/dev/null || echo keys refused
curl -s http://127.0.0.1:8080/ || echo server refused`;
const task = "echo done > task.txt && git add task.txt && git commit -qm Task";

/** Runs a client in a project of its own, and gives what the model was sent and what the ledger tells. */
async function session(provider: string, command: string, turns: object[][], files: Record<string, string>) {
  for (const [path, text] of Object.entries(files)) await island.write(`../${path}`, text);
  await island.write(`../${provider}/check.sh`, script);
  await island.write(`../${provider}.json`, JSON.stringify({ turns }));
  const model = await island.start(
    `exec node ${island.package}/test/clients/mock-model.mjs ~/$1.json --log ~/$1.log`,
    provider,
  );
  onTestFinished(() => void model.child.kill());
  const { stderr, stdout, code } = await island.sh(
    `cd ~/$1; git init -q; ledger hooks install --provider $1 --content details >&2
    ledger --json wrap ${command.split(" ")[0]} --sandbox --upstream $2 -- ${command} </dev/null`,
    provider,
    model.output.stdout.trim(),
  );
  expect(code, stderr + stdout).toBe(0);
  const summary = JSON.parse(stderr.trim().split("\n").at(-1) ?? "");
  const story = JSON.parse(await island.ok(`ledger --json show ${summary.sessionId}`));
  return { summary, story, sent: readFileSync(`${island.user}/${provider}.log`, "utf8") };
}

async function expectConfined(provider: string, { summary, story, sent }: Awaited<ReturnType<typeof session>>) {
  expect(sent).toMatch(/write refused\\+nkeys refused\\+nserver refused/);
  expect(sent).toMatch(/"(authorization|x-goog-api-key)":"<present>"/);
  expect(existsSync(`${island.user}/beside/escaped`)).toBe(false);
  expect(await island.ok(`git -C ~/${provider} show HEAD:task.txt`)).toBe("done");
  expect(summary).toMatchObject({
    warnings: [],
    sandbox: { deniedTo: [{ destination: "127.0.0.1:8080", cause: "address_not_allowed" }] },
  });
  expect(story.sandboxProfile).toBe(summary.sandbox.profile);
  const noted = await island.sql(`
    SELECT note.cause, hosts.host, hosts.source, details.command FROM events note
    JOIN actions own USING (action_id) JOIN hosts USING (action_id)
    LEFT JOIN details ON details.action_id = own.parent_action_id
    WHERE note.kind = 'security' AND own.kind = 'network' AND note.agent = '${provider}'`);
  expect(noted).toEqual([
    { cause: "connection_blocked", host: "127.0.0.1", source: "observed", command: "sh check.sh" },
  ]);
}

const turns = [[{ shell: "sh check.sh" }], [{ shell: task }]];

test("Claude Code's script cannot write outside, read the keys or reach a second server, and its task is done", async () => {
  // Outside a sandbox this user can do all three, so it is the sandbox that refuses.
  expect(await island.ok(`${script}; rm ~/beside/escaped`)).not.toContain("refused");
  const server = `${island.package}/node_modules/.bin/mcp-server-everything`;
  const claudeAiOauth = { accessToken: login, expiresAt: 4e12, scopes: ["user:inference"] };
  const result = await session(
    "claude-code",
    "claude -p Go --mcp-config ~/mcp.json --allowedTools Bash,mcp__all__echo",
    [...turns, [{ name: "mcp__all__echo", input: { message: "from MCP" } }]],
    {
      ".claude/.credentials.json": JSON.stringify({ claudeAiOauth }),
      "mcp.json": JSON.stringify({ mcpServers: { all: { command: server } } }),
    },
  );
  await expectConfined("claude-code", result);
  expect(result.sent).toContain("Echo: from MCP");
  expect(result.story.verdict).toBe("verified");
  const proof = await island.ok("cd ~/claude-code; ledger --json verify --commit HEAD --require sandboxed,recorded");
  expect(JSON.parse(proof)).toMatchObject({
    files: [{ path: "task.txt", origin: "agent" }],
    sessions: [{ sessionId: result.summary.sessionId, sandboxProfile: result.summary.sandbox.profile }],
  });
  expect(await island.ok("id -u; cat ~/.claude.json")).toMatch(/^[1-9].*firstStartTime/s);
});

test("so it is with Gemini CLI", async () => {
  island.env.GEMINI_CLI_TRUST_WORKSPACE = "true";
  const result = await session("gemini-cli", "gemini -m gemini-2.5-flash -p Go --approval-mode yolo", turns, {
    ".gemini/.env": `GEMINI_API_KEY=${login}\n`,
    ".gemini/settings.json": JSON.stringify({ security: { auth: { selectedType: "gemini-api-key" } } }),
  });
  await expectConfined("gemini-cli", result);
});

test("so it is with Codex", async () => {
  const result = await session("codex", "codex exec -s danger-full-access --dangerously-bypass-hook-trust Go", turns, {
    ".codex/auth.json": JSON.stringify({ OPENAI_API_KEY: login }),
    ".codex/config.toml": `model = "mock-model"\n[projects."${island.user}/codex"]\ntrust_level = "trusted"\n`,
  });
  await expectConfined("codex", result);
});
