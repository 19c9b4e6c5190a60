// What each client's hook adds to a call. hooks.mjs has Claude Code's, which sets the target.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { hookProviders } from "../../dist/adapters/hooks/providers.js";
import { cliPath, median, timeProgram } from "../bench.mjs";

const calls = 30;
const output = "a line of output\n".repeat(100);
const commandOf = (/** @type {number} */ call) => `git diff --stat HEAD~${call} | tail -n 20 && npm test`;

/** For each client: its shell tool, the event after it, and what that event adds. */
const shapes = {
  "gemini-cli": ["run_shell_command", "AfterTool", { tool_response: { llmContent: `Output: ${output}` } }],
  codex: ["Bash", "PostToolUse", { tool_response: output }],
  copilot: [
    "Bash",
    "PostToolUse",
    {
      tool_result: { result_type: "success", text_result_for_llm: `${output}<shellId: 0 completed with exit code 0>` },
    },
  ],
  qwen: [
    "run_shell_command",
    "PostToolUse",
    { tool_response: { llmContent: `Output: ${output}Exit Code: 0\nSignal: (none)\nProcess Group PGID: 1` } },
  ],
  cursor: ["Shell", "postToolUse", { tool_output: JSON.stringify({ exitCode: 0, stdout: output }) }],
};

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const ledger = await bench.ledger().up();
  const rows = [];
  for (const id of [...Object.keys(shapes), "opencode"]) {
    const client = hookProviders[id];
    const cwd = mkdtempSync(join(bench.folder, "project-"));
    const install = ["hooks", "install", "--provider", id, "--content", "details"];
    execFileSync(process.execPath, [cliPath, ...install], { cwd, env: ledger.env });
    const timeCall = id === "opencode" ? await pluginTimer(client, cwd) : commandTimer(client, cwd);
    const [hook, node] = [[], []];
    for (let call = 0; call < calls; call += 1) {
      hook.push(...(await timeCall(call)));
      node.push(timeProgram(process.execPath, ["-e", "0"], 1));
    }

    // An observing hook never fails, so only the log shows that it did its work.
    const query = `SELECT count(*) AS n FROM actions WHERE agent = '${id}' AND state IN ('completed', 'unknown') AND commands IS NOT NULL`;
    const [{ n }] = JSON.parse(await ledger.run("sql", query, "--format", "json"));
    if (n !== calls || readdirSync(join(ledger.home, "spool")).length > 0)
      throw new Error(`only ${n} of ${client.title}'s ${calls} calls were recorded`);
    rows.push({
      name: `${client.title}'s ${id === "opencode" ? "plugin" : "hook"}, with details`,
      value: median(hook),
      unit: "ms",
      baseline: { name: "`node -e 0`", value: median(node) },
      atMost: id === "opencode" ? 0.3 : 0.6,
    });
  }
  return rows;
}

/** Runs the installed commands through `sh -c`, as a client does. */
function commandTimer(client, cwd) {
  const handlers = client.layout.find(readFileSync(join(cwd, client.projectSettings), "utf8"), "hk_");
  const [tool, after, result] = shapes[client.id];
  return (/** @type {number} */ call) =>
    [client.gateEvent, after].map((event) => {
      const input = JSON.stringify({
        ...{
          session_id: client.id,
          cwd,
          hook_event_name: event,
          tool_name: tool,
          tool_input: { command: commandOf(call) },
        },
        ...(client.id === "copilot" || client.id === "gemini-cli"
          ? { timestamp: new Date() }
          : { tool_use_id: `call_${call}` }),
        ...(event === after && result),
      });
      const { command } = handlers.find((handler) => handler.event === event);
      return timeProgram("/bin/sh", ["-c", command], 1, { cwd, input });
    });
}

/** Loads the installed plugin into this process, and calls it as opencode does. */
async function pluginTimer(client, cwd) {
  copyFileSync(join(cwd, client.projectSettings), join(cwd, "plugin.mjs"));
  const hooks = await (await import(join(cwd, "plugin.mjs"))).EvidenceLedger({ directory: cwd });
  return async (/** @type {number} */ call) => {
    const args = { command: commandOf(call) };
    const about = { tool: "bash", sessionID: "opencode", callID: `call_${call}`, args };
    const start = performance.now();
    await hooks["tool.execute.before"](about, { args });
    const between = performance.now();
    await hooks["tool.execute.after"](about, { output, metadata: { output, exit: 0 } });
    return [between - start, performance.now() - between];
  };
}
