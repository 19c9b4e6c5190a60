// What details cost on disk, and how fast past transcripts are imported. The hook's own time is in hooks.mjs.
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import fs from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { cliPath } from "../bench.mjs";

/** BENCH_TRANSCRIPT_MB makes a quicker, rougher run. */
const megabytes = Number(process.env.BENCH_TRANSCRIPT_MB ?? 1000);
const callsInSession = 100;

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  return [await diskRow(bench), await importRow(bench)];
}

/** @param {import("../bench.mjs").Bench} bench */
async function diskRow(bench) {
  const sessions = 200;
  const folder = join(bench.folder, "few");
  writeTranscripts(folder, (session) => session < sessions, false);
  const [bare, detailed] = [bench.ledger(), bench.ledger()];
  const importing = ["import", "--format", "claude-transcript", "--agent", "past", folder, "--content"];
  await bare.run(...importing, "none");
  await detailed.run(...importing, "details");
  const text = `SELECT sum(n) AS n FROM (
    SELECT strlen(concat(summary, command, cwd, repository, branch)) AS n FROM details
    UNION ALL SELECT strlen(path) FROM files UNION ALL SELECT strlen(host) FROM hosts)`;
  const [{ n }] = JSON.parse(await detailed.run("sql", text, "--format", "json"));
  await bare.run("sql", "SELECT 1");
  await bench.stopLedgers();
  // The broker's streams are bounded, so they are no lasting cost of an action.
  const bytesOf = ({ home }) => bytesIn(home) - bytesIn(join(home, "nats"));
  const value = (bytesOf(detailed) - bytesOf(bare) - Number(n)) / (sessions * callsInSession);
  return { name: "Disk that details add to an action, beyond their text", value, unit: "bytes", atMost: 400 };
}

/** @param {import("../bench.mjs").Bench} bench */
async function importRow(bench) {
  const HOME = join(bench.folder, "user");
  const folder = join(HOME, ".claude/projects/shop");
  const { sessions, bytes } = writeTranscripts(folder, (_, written) => written < megabytes * 1e6, true);
  const parseStart = performance.now();
  for (const name of fs.readdirSync(folder))
    for await (const line of createInterface({ input: fs.createReadStream(join(folder, name)) })) JSON.parse(line);
  const parsing = bytes / 1000 / (performance.now() - parseStart);

  const ledger = await bench.ledger().up();
  const env = { ...ledger.env, HOME, CLAUDE_CONFIG_DIR: "", GEMINI_CLI_HOME: "", CODEX_HOME: "" };
  const start = performance.now();
  execFileSync(process.execPath, [cliPath, "setup", "--yes"], { env, stdio: "ignore" });
  const value = bytes / 1000 / (performance.now() - start);
  const [{ n }] = JSON.parse(await ledger.run("sql", "SELECT count(*) AS n FROM details", "--format", "json"));
  if (n !== sessions * callsInSession) throw new Error(`only ${n} calls were imported with their details`);
  const baseline = { name: "parsing each line as JSON", value: parsing };
  return { name: `\`setup\` imports ${megabytes} MB of transcripts`, value, unit: "MB/s", baseline, atLeast: 0.333 };
}

/**
 * Sessions in Claude Code's form. A result is on its line twice, as there, and is 0.2 to 8 kB. With `whole`, the
 * sessions also have prompts and usage.
 * @param {string} folder @param {(session: number, bytes: number) => boolean} wanted @param {boolean} whole
 */
function writeTranscripts(folder, wanted, whole) {
  fs.mkdirSync(folder, { recursive: true });
  const source = fs.readFileSync(new URL("../../ledger/vault/redact.ts", import.meta.url), "utf8").repeat(3);
  let [sessions, bytes] = [0, 0];
  for (; wanted(sessions, bytes); sessions += 1) {
    const sessionId = hash("md5", `session ${sessions}`);
    const lines = [];
    const add = (type, message, more = {}) => {
      const timestamp = new Date(Date.UTC(2026, 0, 1) + sessions * 1e6 + lines.length * 1000).toISOString();
      const uuid = hash("md5", `${sessionId} ${lines.length}`);
      lines.push(
        JSON.stringify({
          type,
          message,
          uuid,
          timestamp,
          sessionId,
          cwd: "/home/dev/shop",
          gitBranch: "main",
          ...more,
        }),
      );
    };
    for (let call = 0; call < callsInSession; call += 1) {
      const number = sessions * callsInSession + call;
      const id = `toolu_${hash("md5", String(number))}`;
      if (whole && call % 10 === 0) add("user", { content: `Please look into ticket ${number}, and add a test.` });
      const usage = whole ? { input_tokens: 4, cache_read_input_tokens: 20_000 + call, output_tokens: 120 } : undefined;
      const content = [{ type: "tool_use", id, ...callOf(number) }];
      add("assistant", { id: `msg_${number}`, model: "claude-sonnet-4-6", stop_reason: "tool_use", usage, content });
      const stdout = source.slice(number % 5000, (number % 5000) + 200 + ((number * 7919) % 7800));
      add(
        "user",
        { content: [{ type: "tool_result", tool_use_id: id, content: stdout }] },
        { toolUseResult: { stdout } },
      );
    }
    const text = `${lines.join("\n")}\n`;
    fs.writeFileSync(join(folder, `${sessionId}.jsonl`), text);
    bytes += Buffer.byteLength(text);
  }
  return { sessions, bytes };
}

/** No two are the same. @param {number} number */
export function callOf(number) {
  const file_path = `/home/dev/shop/src/module-${number % 997}/part-${number}.ts`;
  return [
    { name: "Read", input: { file_path } },
    {
      name: "Bash",
      input: { command: `npm test -- src/module-${number % 997}/part-${number}.test.ts 2>&1 | tail -n 20` },
    },
    { name: "Edit", input: { file_path, old_string: "a - b", new_string: "a + b" } },
    { name: "Grep", input: { pattern: `total${number}`, path: "/home/dev/shop/src" } },
    { name: "Bash", input: { command: `curl -s https://api-${number % 50}.example.com/orders/${number}` } },
  ][number % 5];
}

/** @param {string} folder */
function bytesIn(folder) {
  const stats = fs.readdirSync(folder, { recursive: true }).map((name) => fs.lstatSync(join(folder, name)));
  return stats.reduce((sum, one) => sum + (one.isFile() ? one.size : 0), 0);
}
