// `search` and `show` in a home with a million actions that have details.
import { readFileSync } from "node:fs";
import { claudeTools } from "../../dist/adapters/hooks/claude-code/client.js";
import { describeTool } from "../../dist/adapters/hooks/tools.js";
import { locateHome } from "../../dist/infra/home.js";
import { detailsText } from "../../dist/ingest/edge/details/bounded.js";
import { describeCall } from "../../dist/ingest/edge/details/describe.js";
import { VaultWriter } from "../../dist/ledger/vault/writer.js";
import { cliPath, timeProgram } from "../bench.mjs";
import { publishActions, sessionId } from "../load.mjs";
import { callOf } from "./details.mjs";
import { subjectsCaughtUp } from "./hooks.mjs";

/** BENCH_ACTIONS, a multiple of 500, makes a quicker, rougher run. */
const actions = Number(process.env.BENCH_ACTIONS ?? 1_000_000);

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const ledger = await bench.ledger().up("--only", "ingest,ledger");
  const vault = new VaultWriter(locateHome(ledger.home), 1 << 20);
  const place = { cwd: "/home/dev/shop", repository: "/home/dev/shop", branch: "main" };
  await publishActions(ledger, 0, actions, (action, owner) => {
    const { name, input } = callOf(action);
    return [vault.store(owner, "details", detailsText(describeCall(describeTool(claudeTools, name, input), place)))];
  });
  await ledger.run("down");
  await ledger.run("sql", "SELECT 1");

  await ledger.up();
  const start = performance.now();
  const rare = `part-${actions / 2}.ts`;
  const { matches } = JSON.parse(await ledger.run("search", rare, "--json"));
  const loading = (performance.now() - start) / 1000;
  const session = sessionId(actions / 2);
  const story = JSON.parse(await ledger.run("show", session, "--json"));
  if (matches.length !== 1 || story.files.length < 40) throw new Error("the details were not found");
  await subjectsCaughtUp(ledger, 2 * actions);

  const baseline = bench.nodeStart();
  const timed = (name, ...args) => {
    const value = timeProgram(process.execPath, [cliPath, ...args], 7, { env: ledger.env });
    return { name: `${name}, ${actions.toLocaleString("en-US")} actions`, value, unit: "ms", baseline, atMost: 25 };
  };
  const rows = [
    timed("`search` for a text in one action", "search", rare),
    timed("`search` for a text in a fifth of them", "search", "npm test"),
    timed("`show` of a session of 100 actions", "show", session),
  ];
  const { pid } = JSON.parse(await ledger.run("status", "--json")).processes.find(({ name }) => name === "projectors");
  const peak = Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))[1]) / 1000;
  return [
    ...rows,
    { name: "Peak memory of the process that holds the details", value: peak, unit: "MB", atMost: 1000 },
    { name: "The first `search` after `up`, which waits for them to load", value: loading, unit: "s" },
  ];
}
