import { timed, withPage } from "../browser.mjs";
import { actionId, publishActions } from "../load.mjs";

/** @param {import("../bench.mjs").Bench} bench @returns {Promise<import("../bench.mjs").Row[]>} */
export async function measure(bench) {
  const ledger = await bench.ledger().up("--only", "ingest,ledger");
  await publishActions(ledger, 0, 1_000_000);
  await ledger.run("down");
  await ledger.run("sql", "SELECT 1");
  await ledger.up("--only", "ingest,ledger,projectors");
  const link = await ledger.run("watch", "--with-details");

  return withPage(async (page) => {
    const press = (/** @type {string} */ key) => () => page.keyboard.press(key);
    const search = () => page.fill("[type=search]", actionId(7));
    /** @type {[name: string, act: () => Promise<unknown>, ready: string][]} */
    const steps = [
      ["Watch opens on the sessions of a million actions", () => page.goto(link), ".sessions li"],
      ["It proves and tells a session of 100", () => page.click(".sessions a"), ".steps li"],
      ["Actions", press("3"), ".actions li"],
      ["It proves an action", press("j"), ".timeline"],
      ["It finds one of the oldest by its id", search, ".actions li:only-child"],
      ["Activity", () => page.click("text=Activity"), "main:has(.chart) [aria-label=Tools] td"],
      ["Health", press("5"), "main:has([aria-label=Hooks]):not(:has-text('Loading…'))"],
    ];
    const rows = [];
    for (const [name, act, ready] of steps) {
      rows.push({ name, value: await timed(() => act().then(() => page.waitForSelector(ready))), unit: "ms" });
      if (await page.isVisible("[role=alert]")) throw new Error(await page.innerText("[role=alert]"));
    }
    return rows;
  });
}
