// One headless Chromium for a test file, kept off the network.
import { type Browser, type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { afterAll, expect, type TestContext } from "vitest";
import { needProgram } from "./outside.js";

const args =
  "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";

/** A name that would run, load or reorder something if a page took it for markup. */
export const markup = `</script><img src=x onerror="document.title='ran'"><!--\u202e`;
export const markupAsShown = markup.replace("\u202e", "\\u202e");

export class Chromium {
  #browser: Promise<Browser> | undefined;

  constructor() {
    afterAll(async () => (await this.#browser)?.close());
  }

  /** A new profile's page. The test fails if it throws, breaks its own policy, or asks another origin for anything. */
  async open(context: TestContext, url: string, options: BrowserContextOptions = {}): Promise<Page> {
    const page = await this.unwatched(context, options);
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => {
      const asked = new URL(request.url());
      const isOwn = url.startsWith("file:") ? asked.href === url : asked.origin === new URL(url).origin;
      if (!isOwn && asked.protocol !== "blob:") faults.push(asked.href);
    });
    context.onTestFinished(() => expect(faults).toEqual([]));
    await page.goto(url);
    return page;
  }

  async unwatched(context: TestContext, options: BrowserContextOptions = {}): Promise<Page> {
    this.#browser ??= chromium.launch({ executablePath: needProgram(context, "chromium"), args: args.split(" ") });
    const page = await (await this.#browser).newPage({ locale: "en-GB", timezoneId: "UTC", ...options });
    context.onTestFinished(() => page.close());
    return page;
  }
}

/** Waits until what a selector matches has this text. */
export async function shows(page: Page, selector: string, text: string | RegExp): Promise<void> {
  const read = async () => (await page.locator(selector).allInnerTexts()).join("\n");
  await expect.poll(read, { timeout: 30_000 }).toMatch(text);
}
