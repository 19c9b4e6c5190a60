// What observing files adds to a call in a large repository.
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync, mkdtempSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { cliPath, median, root, timeProgram } from "../bench.mjs";

const [fileCount, rounds] = [20_000, 15];
const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
const commit = "git add -A; git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm files";

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const ledger = await bench.ledger().up();
  const repository = await largeRepository(bench);
  // The same hook in a folder that is no repository does all but the observing.
  const [observed, plain] = [repository, mkdtempSync(join(bench.folder, "plain-"))].map((cwd) => hooked(ledger, cwd));
  /** @type {Record<string, number[]>} */
  const times = { status: [], script: [], edit: [], read: [] };
  for (let round = 0; round < rounds; round += 1) {
    for (const [name, call] of Object.entries(calls)) times[name].push(observed(call, round) - plain(call, round));
    times.status.push(timeProgram("git", ["--no-optional-locks", "status"], 1, { cwd: repository, env }));
  }

  // An observing handler always exits 0, so only the record shows that it did its work.
  const query = `SELECT (SELECT count(*) FROM files WHERE source = 'observed') AS changes,
    (SELECT count(*) FROM events WHERE cause = 'files_unobserved') AS gaps`;
  const [{ changes, gaps }] = JSON.parse(await ledger.run("sql", query, "--format", "json"));
  if (changes !== 2 * rounds || gaps > 0) throw new Error(`${changes} changes and ${gaps} gaps were recorded`);

  const baseline = { name: "one `git status`", value: median(times.status) };
  const added = (/** @type {string} */ name) => ({ value: median(times[name]), unit: "ms", baseline });
  return [
    { name: "Observing 20,000 files: added to a script's call", ...added("script"), atMost: 2 },
    { name: "Observing 20,000 files: added to an edit of one file", ...added("edit"), atMost: 2 },
    // Nothing, to within the noise of a difference between two runs.
    { name: "Observing 20,000 files: added to a call that only reads", ...added("read"), atMost: 0.05 },
    { name: "Observing 20,000 files: memory kept", value: keptMegabytes(bench, repository), unit: "MiB", atMost: 64 },
  ];
}

/** @typedef {(cwd: string) => { tool_name: string, tool_input: object, changes?: string }} Call */

/** @type {Record<string, Call>} */
const calls = {
  script: () => ({ tool_name: "Bash", tool_input: { command: "python gen.py" }, changes: "made.txt" }),
  edit: (cwd) => ({ tool_name: "Write", tool_input: { file_path: join(cwd, "edited.txt") }, changes: "edited.txt" }),
  read: () => ({ tool_name: "Bash", tool_input: { command: "grep -r TODO ." } }),
};

/**
 * Installs a hook, and gives a function that times its handler at both ends of a call.
 * @param {import("../bench.mjs").BenchLedger} ledger @param {string} cwd
 */
function hooked(ledger, cwd) {
  const install = ["hooks", "install", "--provider", "claude-code", "--agent", "hooked", "--content", "details"];
  execFileSync(process.execPath, [cliPath, ...install], { cwd, env: ledger.env });
  const { hooks } = JSON.parse(readFileSync(join(cwd, ".claude/settings.local.json"), "utf8"));
  let serial = 0;
  return (/** @type {Call} */ call, /** @type {number} */ round) => {
    const { changes, ...use } = call(cwd);
    const ids = { session_id: cwd, tool_use_id: `toolu_${serial++}` };
    const send = (/** @type {string} */ event, more = {}) => {
      const input = JSON.stringify({ ...ids, cwd, hook_event_name: event, ...use, ...more });
      return timeProgram("/bin/sh", ["-c", hooks[event][0].hooks[0].command], 1, { cwd, input });
    };
    const before = send("PreToolUse");
    if (changes) appendFileSync(join(cwd, changes), `${round}\n`);
    return before + send("PostToolUse", { tool_response: { stdout: "" } });
  };
}

/** 20,000 small files in 2,000 folders, all committed. @param {import("../bench.mjs").Bench} bench */
async function largeRepository(bench) {
  const cwd = mkdtempSync(join(bench.folder, "large-"));
  for (let file = 0; file < fileCount; file += 1) {
    const folder = join(cwd, `package-${Math.floor(file / 400)}`, `module-${Math.floor(file / 10)}`);
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `file-${file}.ts`), `export const value = ${file};\n`.repeat(15));
  }
  // Git reads a file again, each time, if it is no older than the index.
  await sleep(1100);
  execFileSync("sh", ["-ec", `git init -q; ${commit}`], { cwd, env });
  return cwd;
}

/** What a process holds more once it has scanned the repository. @param {import("../bench.mjs").Bench} bench @param {string} repository */
function keptMegabytes(bench, repository) {
  const script = `
    const { WorkingTree } = await import(process.argv[1]);
    const held = async () => {
      for (let turn = 0; turn < 3; turn += 1) await new Promise((done) => setTimeout(done, 20, gc()));
      const { heapUsed, external } = process.memoryUsage();
      return heapUsed + external;
    };
    const [tree, before] = [new WorkingTree(process.argv[2], process.argv[3], async () => []), await held()];
    await tree.open({});
    console.log(((await held()) - before) / 2 ** 20, tree.bytes);`;
  const paths = [join(root, "dist/ingest/edge/changes/working-tree.js"), repository, join(bench.folder, "scratch")];
  return Number.parseFloat(
    String(execFileSync(process.execPath, ["--expose-gc", "--input-type=module", "-e", script, ...paths])),
  );
}
