// A tour of the whole job, with the real services in a temporary home: npm run demo
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

// LEDGER_COMMAND points the tour at an installed copy.
const cli = process.env.LEDGER_COMMAND ?? fileURLToPath(new URL("../dist/cli/main.js", import.meta.url));
const folder = mkdtempSync(join(tmpdir(), "ledger-demo-"));
const ports = { LEDGER_GATEWAY_PORT: "0", LEDGER_BRIDGE_PORT: "0", LEDGER_NATS_PORT: "0" };
const env = { ...process.env, ...ports, LEDGER_HOME: join(folder, "home") };

/**
 * Runs `ledger`, shows the command and its output, and stops the demo on an unexpected exit code.
 * @param {string[]} args @param {{ expect?: number, quiet?: boolean, live?: boolean, env?: NodeJS.ProcessEnv }} [options]
 */
function ledger(args, { expect = 0, quiet = false, live = false, env: extra } = {}) {
  if (!quiet) console.log(`$ ledger ${args.map((arg) => (arg.includes(" ") ? `"${arg}"` : arg)).join(" ")}`);
  const stdio = ["ignore", live ? "inherit" : "pipe", "inherit"];
  const { status, stdout } = spawnSync(process.execPath, [cli, ...args], {
    cwd: folder,
    env: { ...env, ...extra },
    encoding: "utf8",
    stdio,
  });
  if (!quiet) console.log(stdout ?? "");
  if (status !== expect) throw new Error(`"ledger ${args[0]}" exited ${status}, not ${expect}`);
  return stdout?.trim() ?? "";
}

/** @param {string} title */
function step(title) {
  console.log(`\n== ${title}\n`);
}

/** Posts a tool call's events, as an agent's runtime would. @param {string} lease @param {string} id @param {string} tool @param {string[]} phases */
async function record(lease, id, tool, phases) {
  const { urls } = JSON.parse(ledger(["status", "--json"], { quiet: true }));
  for (const phase of phases) {
    const event = {
      aep_version: "0.1",
      id: `${id}.${phase}`,
      type: `action.${phase}`,
      time: new Date().toISOString(),
      agent: { slug: "demo-agent" },
      action: { type: "tool_call", id },
      tool: { type: "native", name: tool },
    };
    const headers = { authorization: `Bearer ${lease}`, "content-type": "application/json" };
    const reply = await fetch(`${urls.bridge}/bridge/hooks/aep/0.1/events`, {
      method: "POST",
      headers,
      body: JSON.stringify(event),
    });
    const answer = await reply.json();
    if (!reply.ok) throw new Error(answer.message);
    console.log(`${id} ${phase}: receipt for entry ${answer.index}`);
  }
}

/** Runs examples/agent.mjs, unchanged, against a scripted model on loopback. */
async function wrapAgent() {
  const example = (/** @type {string} */ name) => fileURLToPath(new URL(name, import.meta.url));
  copyFileSync(example("agent.mjs"), join(folder, "agent.mjs"));
  writeFileSync(join(folder, "NOTES.txt"), "Ship on Friday.\n");
  const model = spawn(process.execPath, [example("scripted-model.mjs")], { stdio: ["pipe", "pipe", "inherit"] });
  try {
    const upstream = String(await once(model.stdout, "data")).trim();
    const command = ["node", "agent.mjs", "What do my notes say?"];
    const key = { OPENAI_API_KEY: "made-up-key-for-the-demo" };
    ledger(["wrap", "any", "--agent", "notes-agent", "--upstream", upstream, "--", ...command], {
      env: key,
      live: true,
    });
  } finally {
    model.stdin.end();
  }
}

// On Ctrl-C the command in hand fails, and the clean-up below still runs.
process.on("SIGINT", () => {});
try {
  step("Start the ledger");
  ledger(["up", "--detach"]);

  step("Wrap an agent");
  await wrapAgent();
  ledger(["sql", "SELECT model, input_tokens, output_tokens, tool_names FROM llm_calls ORDER BY first_log_index"]);

  step("Record three tool calls");
  const lease = ledger(["lease", "issue", "--agent", "demo-agent", "--scopes", "hook:observe"], { quiet: true });
  await record(lease, "read-config", "Read", ["requested", "completed"]);
  await record(lease, "run-tests", "Shell", ["requested", "failed"]);
  await record(lease, "deploy", "Shell", ["requested"]);

  step("Verify one");
  ledger(["verify", "--action", "run-tests"]);

  step("Ask what happened");
  ledger(["sql", "SELECT agent, kind, name, state, verdict, reasons FROM actions ORDER BY first_log_index"]);

  step("Export a bundle, and check it with no ledger at all");
  ledger(["export", "--action", "run-tests", "--out", "bundle.jsonl"]);
  const key = ledger(["keys", "show"], { quiet: true });
  ledger(["down"]);
  mkdirSync(join(folder, "stranger"));
  const stranger = { LEDGER_HOME: join(folder, "stranger") };
  ledger(["verify", "--bundle", "bundle.jsonl", "--key", key], { env: stranger });

  step("Drop the failure from the bundle, and check again");
  const lines = readFileSync(join(folder, "bundle.jsonl"), "utf8").split("\n");
  writeFileSync(join(folder, "tampered.jsonl"), lines.toSpliced(2, 1).join("\n"));
  ledger(["verify", "--bundle", "tampered.jsonl", "--key", key], { env: stranger, expect: 1 });
  console.log("The tampered copy fails closed, as it should.");
} finally {
  ledger(["down"], { quiet: true });
  rmSync(folder, { recursive: true, force: true });
}
