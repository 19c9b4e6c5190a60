import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

const offNetwork =
  "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";

/**
 * Lends a page of the headless Chromium on PATH.
 * @template T @param {(page: import("playwright-core").Page) => Promise<T>} use
 */
export async function withPage(use) {
  const executablePath = execFileSync("which", ["chromium"]).toString().trim();
  const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", ...offNetwork.split(" ")] });
  try {
    const page = await browser.newPage({ locale: "en-US" });
    page.setDefaultTimeout(300_000);
    return await use(page);
  } finally {
    await browser.close();
  }
}

/** @param {() => Promise<unknown>} step */
export async function timed(step) {
  const start = performance.now();
  await step();
  return performance.now() - start;
}
