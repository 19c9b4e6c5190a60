import { join } from "node:path";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { cliPath, median, root } from "../bench.mjs";

const calls = 3000;
const server = join(root, "node_modules/@modelcontextprotocol/server-everything/dist/index.js");

/** The median round trip of one call at a time. @param {string[]} args @param {Record<string, string>} env */
async function roundTrip(args, env) {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: "ignore" }));
  const waits = [];
  for (let call = 0; call < calls; call += 1) {
    const start = performance.now();
    await client.callTool({ name: "echo", arguments: { message: `message ${call}` } });
    waits.push(performance.now() - start);
  }
  await client.close();
  return median(waits);
}

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const ledger = await bench.ledger().up();
  const env = { LEDGER_HOME: ledger.home, HOME: bench.folder };
  const direct = await roundTrip([server], env);
  const value = await roundTrip([cliPath, "mcp", "proxy", "--agent", "bench", "--", process.execPath, server], env);
  const query = "SELECT count(*) AS count FROM actions WHERE kind = 'tool' AND verdict = 'verified'";
  const [{ count }] = JSON.parse(await ledger.run("sql", query, "--format", "json"));
  if (count !== calls) throw new Error(`only ${count} of ${calls} calls were recorded`);
  return [
    { name: "An MCP tool call through the proxy", value, unit: "ms", baseline: { name: "no proxy", value: direct } },
  ];
}
