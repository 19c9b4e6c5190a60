import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { cliPath, root, timeProgram } from "../bench.mjs";
import { timed, withPage } from "../browser.mjs";
import { publishActions } from "../load.mjs";

/** Runs in the page: the longest time for which its thread could not run a timer. */
function watchStalls() {
  let last = performance.now();
  globalThis.longestStall = 0;
  setInterval(() => {
    globalThis.longestStall = Math.max(globalThis.longestStall, performance.now() - last);
    last = performance.now();
  }, 10);
}

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const ledger = await bench.ledger().up("--only", "ingest,ledger");
  await publishActions(ledger, 0, 50_000);
  await ledger.run("down");
  const file = join(bench.folder, "evidence.html");
  await ledger.run("export", "--agent", "bench-agent", "--format", "html", "--out", file);
  const key = await ledger.run("keys", "show");
  const command = timeProgram(process.execPath, [cliPath, "verify", "--bundle", file], 1, { env: ledger.env });
  const baseline = { name: "`verify --bundle`", value: command };

  return withPage(async (page) => {
    await page.addInitScript(watchStalls);
    /** @param {string} name @param {() => Promise<unknown>} start */
    const rowsOf = async (name, start) => {
      const value = await timed(() => start().then(() => page.waitForSelector(".timeline, .banner.bad")));
      const verdict = await page.innerText(".banner");
      if (!/50,000 (intact|unconfirmed)/.test(verdict)) throw new Error(verdict);
      const stall = await page.evaluate(() => globalThis.longestStall);
      return [
        { name, value, unit: "ms", baseline },
        { name: "Its longest stall", value: stall, unit: "ms", atMost: 250 },
      ];
    };
    await page.goto(pathToFileURL(join(root, "dist/verifier.html")).href);
    await page.fill("#key", key);
    return [
      ...(await rowsOf("The empty page verifies 100,000 entries", () => page.setInputFiles("[type=file]", file))),
      ...(await rowsOf("An exported page opens and verifies them", () => page.goto(pathToFileURL(file).href))),
    ];
  });
}
