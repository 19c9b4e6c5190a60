import { describe, expect, onTestFinished, test, vi } from "vitest";
import { vendorOf } from "../../../test/support/intents.js";
import { simulatedAnthropic, simulatedOpenAi } from "../harness/models.js";
import { anthropicModel, openAiModel } from "./vendors.js";

describe.each([
  ["openai", openAiModel, simulatedOpenAi, "gpt-4o-mini", 0.15 + 0.6],
  ["anthropic", anthropicModel, simulatedAnthropic, "claude-3-haiku-20240307", 0.25 + 1.25],
] as const)("%s", (provider, make, api, model, dollarsForAMillionEachWay) => {
  async function open(settings: any = {}) {
    const vendor = await vendorOf(api());
    return {
      vendor,
      adapter: make({ url: vendor.url, model, credential: "${KEY}", variables: () => vendor.token, ...settings }),
    };
  }

  test("a prompt gets content, usage and a cost", async () => {
    const { adapter, vendor } = await open({ maxTokens: 800, price: { input: 1000, output: 2000 } });
    expect(await adapter.complete("Hello")).toEqual({
      content: "A simulated answer.",
      toolCalls: [],
      usage: { provider, model, inputTokens: 12, outputTokens: 5, costUsd: 0.022 },
    });
    expect(vendor.requests[0]!.body).toMatchObject({ max_tokens: 800, messages: [{ role: "user", content: "Hello" }] });
  });

  test("validate is false, and never throws, for a wrong key, a missing key or a vendor that is down", async () => {
    const { adapter, vendor } = await open();
    const others = [await open({ variables: () => "wrong" }), await open({ variables: () => undefined })];
    expect(await Promise.all([adapter, ...others.map((one) => one.adapter)].map((one) => one.validate()))).toEqual([
      true,
      false,
      false,
    ]);
    await vendor.close();
    expect([await adapter.validate(), vendor.effects]).toEqual([false, 0]);
  });

  test("a cost comes from the price list, and an unknown model has none", async () => {
    expect((await open()).adapter.estimateCost(1e6, 1e6)).toBeCloseTo(dollarsForAMillionEachWay);
    expect((await open()).adapter.estimateCost(-5, 0)).toBe(0);
    expect((await open({ model: "home-made" })).adapter.estimateCost(1, 1)).toBeUndefined();
  });

  test("a call has 60 seconds unless it is given another timeout", async () => {
    const timeout = vi.spyOn(AbortSignal, "timeout");
    onTestFinished(() => timeout.mockRestore());
    await (await open()).adapter.complete("Hello");
    expect(timeout).toHaveBeenCalledWith(60_000);
    const { adapter, vendor } = await open({ timeoutMillis: 100 });
    vendor.inject("hang");
    await expect(adapter.complete("Hello")).rejects.toThrow(/timed out|deadline/);
  });
});
