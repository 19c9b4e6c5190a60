import { execFileSync, fork, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Pool } from "undici";
import { choosePorts } from "../../dist/infra/ports.js";
import { waitFor } from "../../dist/infra/wait.js";
import { median, root } from "../bench.mjs";

const rounds = 3;
const connections = 32;
const portkeyFolder = join(root, "bench/portkey");

/** About 2.7 KB: a system prompt that every call repeats, and a message that none does. @param {boolean} stream */
function bodyOf(stream) {
  const system = { role: "system", content: "You are a careful assistant who answers briefly. ".repeat(28) };
  const user = { role: "user", content: randomBytes(600).toString("hex") };
  return JSON.stringify({ model: "gpt-4o", stream, messages: [system, user] });
}

/** One way to the model. */
class Way {
  calls = 0;
  /** @type {Record<"whole" | "firstByte" | "rates", number[]>} */
  samples = { whole: [], firstByte: [], rates: [] };

  /** @param {string} base @param {Record<string, string>} [headers] */
  constructor(base, headers) {
    const url = new URL(`${base}/v1/chat/completions`);
    this.pool = new Pool(url.origin, { connections });
    const all = { "content-type": "application/json", authorization: "Bearer made-up", ...headers };
    this.request = { path: url.pathname, method: "POST", headers: all };
  }

  /** Makes one call, checks its answer, and returns the milliseconds to its first byte and to its end. @param {boolean} stream */
  async call(stream) {
    const body = bodyOf(stream);
    const start = performance.now();
    const reply = await this.pool.request({ ...this.request, body });
    let [text, firstByte] = ["", 0];
    for await (const chunk of reply.body) {
      firstByte ||= performance.now() - start;
      text += chunk;
    }
    const whole = performance.now() - start;
    if (reply.statusCode !== 200 || !text.includes('"total_tokens":580')) throw new Error(`a call failed: ${text}`);
    this.calls += 1;
    return { firstByte, whole };
  }

  /** Calls a second, on every connection at once. @param {number} millis */
  async flood(millis) {
    const [start, before] = [performance.now(), this.calls];
    const caller = async () => {
      while (performance.now() - start < millis) await this.call(false);
    };
    await Promise.all(Array.from({ length: connections }, caller));
    return (this.calls - before) / ((performance.now() - start) / 1000);
  }

  async round() {
    for (let count = 0; count < 300; count += 1) this.samples.whole.push((await this.call(false)).whole);
    for (let count = 0; count < 40; count += 1) this.samples.firstByte.push((await this.call(true)).firstByte);
    this.samples.rates.push(await this.flood(1500));
  }
}

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const children = [];
  const peer = async (/** @type {string[]} */ ...args) => {
    children.push(fork(join(root, "bench/gateway-peers.mjs"), args));
    return (await once(children.at(-1), "message"))[0];
  };
  try {
    const modelPort = await peer("model");
    const model = `http://127.0.0.1:${modelPort}`;
    const ledger = bench.ledger();
    mkdirSync(ledger.home, { recursive: true });
    writeFileSync(join(ledger.home, "config.yaml"), `gateway: { openai: { upstream: "${model}", key: made-up-key } }`);
    await ledger.up();
    const token = await ledger.run("lease", "issue", "--agent", "bench", "--scopes", "gateway:llm");
    const portkeyHeaders = { "x-portkey-provider": "openai", "x-portkey-custom-host": `${model}/v1` };
    const [direct, bare, portkey, ours] = [
      new Way(model),
      new Way(`http://127.0.0.1:${await peer("proxy", String(modelPort))}`),
      new Way(await startPortkey(bench, children), portkeyHeaders),
      new Way(`${ledger.urls.gateway}/openai`, { authorization: `Bearer ${token}` }),
    ];

    for (let round = 0; round <= rounds; round += 1) {
      for (const way of [direct, bare, portkey, ours]) await (round === 0 ? way.flood(1500) : way.round());
      // The ledger's work behind the calls must not slow the next way down.
      await checkRecorded(ledger, ours.calls);
    }
    await Promise.all([direct, bare, portkey, ours].map((way) => way.pool.close()));

    const added = (/** @type {"whole" | "firstByte"} */ kind) => (/** @type {Way} */ way) =>
      median(way.samples[kind]) - median(direct.samples[kind]);
    return [
      { name: "Gateway: added median latency", unit: "ms", of: added("whole"), bound: { atMost: 0.5 } },
      { name: "Gateway: delay to the first streamed byte", unit: "ms", of: added("firstByte"), bound: { atMost: 0.5 } },
      { name: "Gateway: calls", unit: "a second", of: (way) => median(way.samples.rates), bound: { atLeast: 2 } },
    ].flatMap(({ name, unit, of, bound }) => [
      { name, unit, value: of(ours), baseline: { name: "Portkey", value: of(portkey) }, ...bound },
      { name, unit, value: of(ours), baseline: { name: "a bare proxy", value: of(bare) } },
    ]);
  } finally {
    for (const child of children) child.kill();
  }
}

/** Every call must be in `llm_calls`, and both its bodies in the vault. @param {import("../bench.mjs").BenchLedger} ledger @param {number} calls */
async function checkRecorded(ledger, calls) {
  const query = "SELECT count(*) AS count FROM llm_calls WHERE output_tokens = 80 AND cost_usd > 0";
  const isRecorded = async () => JSON.parse(await ledger.run("sql", query, "--format", "json"))[0].count === calls;
  if (!(await waitFor(isRecorded, 30_000))) throw new Error("not every call reached llm_calls");
  const { parts } = JSON.parse(await ledger.run("vault", "status", "--json"));
  if (parts !== 2 * calls) throw new Error(`the vault holds ${parts} parts of ${calls} calls`);
  await sleep(300);
}

/** @param {import("../bench.mjs").Bench} bench @param {import("node:child_process").ChildProcess[]} children */
async function startPortkey(bench, children) {
  const program = join(portkeyFolder, "node_modules/@portkey-ai/gateway/build/start-server.js");
  if (!existsSync(program))
    execFileSync("npm", ["install", "--ignore-scripts", "--no-package-lock"], {
      cwd: portkeyFolder,
      stdio: ["ignore", 2, 2],
    });
  const { gateway: port } = await choosePorts("127.0.0.1", { gateway: 0 }, ["gateway"]);
  const args = ["--require", join(portkeyFolder, "loopback.cjs"), program, `--port=${port}`, "--headless"];
  children.push(
    spawn(process.execPath, args, { env: { HOME: bench.folder, NODE_ENV: "production" }, stdio: "ignore" }),
  );
  const url = `http://127.0.0.1:${port}`;
  if (await waitFor(() => fetch(url).catch(() => false), 30_000, 100)) return url;
  throw new Error("Portkey did not start");
}
