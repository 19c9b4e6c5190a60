import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { cliPath, median } from "../bench.mjs";

const downloadBytes = 2 ** 30;
const server = `const piece = Buffer.alloc(2 ** 20);
  http.createServer((_, reply) => {
    reply.setHeader("content-length", ${downloadBytes});
    stream.Readable.from(Array(${downloadBytes} / piece.length).fill(piece)).pipe(reply);
  }).listen(0, "127.0.0.1", function () { console.log(this.address().port); })`;

/** A repository of C files, 10 to a folder. @param {string} folder @param {number} files */
function project(folder, files) {
  for (let file = 0; file < files; file += 1) {
    const inner = join(folder, `part-${Math.floor(file / 10)}`);
    mkdirSync(inner, { recursive: true });
    const code = `#include <stdio.h>\nint sum${file}(int n) { int s = 0; while (n--) s += printf("%d", n); return s; }\n`;
    writeFileSync(join(inner, `${file}.c`), code);
  }
  writeFileSync(join(folder, ".env"), "KEY=made-up\n");
  writeFileSync(join(folder, "Makefile"), "CFLAGS = -O2\nall: $(patsubst %.c,%.o,$(wildcard */*.c))\n");
  execFileSync("git", ["init", "-q", folder]);
  return folder;
}

/** Takes turns, so that a busy moment falls on all alike. @param {number} rounds @param {(() => number)[]} trials */
function inTurn(rounds, ...trials) {
  const results = Array.from({ length: rounds }, () => trials.map((trial) => trial()));
  return trials.map((_, place) => median(results.map((round) => round[place])));
}

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  if (process.platform !== "linux") return [];
  const ledger = await bench.ledger().up();
  const user = join(bench.folder, "sandbox-user");
  const env = { PATH: process.env.PATH, HOME: user, LEDGER_HOME: ledger.home };
  const [small, large] = [project(join(user, "small"), 200), project(join(user, "large"), 20_000)];
  await ledger.run("policy", "init");
  execFileSync("sed", ["-i", 's/hosts: \\["\\*"\\]/hosts: [localhost]/', join(ledger.home, "policy.yaml")]);
  await ledger.run("policy", "seal");

  /** @param {string} cwd @param {string[]} words */
  const output = (cwd, ...words) => execFileSync(words[0], words.slice(1), { cwd, env, stdio: "pipe" }).toString();
  const wrap = [process.execPath, cliPath, "wrap", "any"];
  const [plain, confined] = [
    [...wrap, "--"],
    [...wrap, "--sandbox", "--"],
  ];
  for (const cwd of [small, large])
    output(cwd, process.execPath, cliPath, "hooks", "install", "--provider", "claude-code");

  /** From the command until the agent's first instruction. @param {string} cwd @param {string[]} words */
  const starting = (cwd, words) => () => {
    const before = Date.now();
    return Number(output(cwd, ...words, "date", "+%s%3N")) - before;
  };
  const nodeStart = bench.nodeStart();
  const starts = Object.entries({ 200: small, "20,000": large }).map(([files, cwd]) => {
    const [without, within] = inTurn(9, starting(cwd, plain), starting(cwd, confined));
    const name = `What a sandbox adds to a run's start, with ${files} files`;
    return { name, value: within - without, unit: "ms", baseline: nodeStart, atMost: 3 };
  });

  const build = "before=$(date +%s%3N); make -sB -j2 && echo $(($(date +%s%3N) - before))";
  const building = (/** @type {string[]} */ words) => () => Number(output(small, ...words, "sh", "-c", build));
  const [built, builtInside] = inTurn(5, building([]), building(confined));

  const source = spawn(process.execPath, ["-e", server], { stdio: ["ignore", "pipe", "inherit"] });
  try {
    const url = `http://127.0.0.1:${Number((await once(source.stdout, "data"))[0])}/`;
    const curl = ["curl", "-fsS", "-o", "/dev/null", "-w", "%{speed_download}", "--noproxy", "", "--proxytunnel", url];
    const downloading = (/** @type {string[]} */ words) => () => Number(output(small, ...words, ...curl)) / 1e6;
    const [direct, proxied] = inTurn(5, downloading([]), downloading(confined));
    const query = `SELECT count(*) AS count FROM connections WHERE bytes_received > ${downloadBytes}`;
    const [{ count }] = JSON.parse(await ledger.run("sql", query, "--format", "json"));
    if (count !== 5) throw new Error(`only ${count} of 5 downloads were recorded`);
    return [
      ...starts,
      {
        name: "A build of 200 C files in a sandbox",
        value: builtInside,
        unit: "ms",
        baseline: { name: "outside", value: built },
        atMost: 1.05,
      },
      {
        name: "A download through a sandbox's proxy",
        value: proxied,
        unit: "MB/s",
        baseline: { name: "direct", value: direct },
        atLeast: 0.5,
      },
    ];
  } finally {
    source.kill();
  }
}
