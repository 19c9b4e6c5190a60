// stopwatch.mjs RUNS PROGRAM ARGS…: prints the milliseconds of each run, giving each this process's input.
// Starting a program costs more the larger its parent is, so the parent is this small process and not the benchmark.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

const [runs, program, ...args] = process.argv.slice(2);
const input = readFileSync(0);
// The first start also loads Node's own code for starting programs.
spawnSync("true");
const times = Array.from({ length: Number(runs) }, () => {
  const start = performance.now();
  const { status, stdout, stderr } = spawnSync(program, args, { input });
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} exited ${status}: ${stdout}${stderr}`);
  return performance.now() - start;
});
console.log(JSON.stringify(times));
