// Prices that @pydantic/genai-prices 0.1.13 lacks, in US dollars for a million tokens. The library's own come first.
import { type ModelInfo, type ModelPrice, type Provider, TieredPrices } from "@pydantic/genai-prices";

type Rates = readonly [input: number, cacheRead: number, output: number];

/** As Claude Code 2.1.358 prices them. A client test compares its bill with ours. */
const claude: Record<string, Rates> = {
  "claude-opus-5-6": [4, 0.2, 20],
  "claude-sonnet-5-6": [2, 0.1, 10],
  "claude-fable-5-2": [8, 0.2, 40],
  "claude-mythos-5-2": [8, 0.2, 40],
  "claude-mythos-5-1": [10, 0.25, 50],
  "claude-mythos-5": [10, 1, 50],
};

/** OpenAI's list prices of November 2026, as other price tables quote them. */
const gpt: Record<string, Rates> = {
  "gpt-6.2-sol": [2, 0.1, 10],
  "gpt-6.2-astra": [8, 0.4, 40],
  "gpt-6.1-terra": [1, 0.05, 5],
};

function claudePrices([input, cacheRead, output]: Rates, factor: number): ModelPrice {
  return {
    input_mtok: input * factor,
    cache_read_mtok: cacheRead * factor,
    cache_write_mtok: input * 1.25 * factor,
    cache_write_1h_mtok: input * 2 * factor,
    output_mtok: output * factor,
    web_searches_kcount: 10,
  };
}

function gptPrices([input, cacheRead, output]: Rates, factor: number): ModelPrice {
  const stepped = (base: number, long: number): TieredPrices =>
    new TieredPrices({ base: base * factor, tiers: [{ start: 272_000, price: base * factor * long }] });
  return {
    input_mtok: stepped(input, 2),
    cache_read_mtok: stepped(cacheRead, 2),
    cache_write_mtok: stepped(input * 1.25, 2),
    output_mtok: stepped(output, 1.5),
    web_searches_kcount: 10,
  };
}

const gptTiers = { flex: 0.5, priority: 2, fast: 2 };
/** A date or a version, as the vendor, Bedrock and Vertex AI each write one. */
const suffix = String.raw`(?:[-@]\d{8}|-\d{4}-\d\d-\d\d)?(?:-v\d(?::\d)?)?$`;

const models: ModelInfo[] = [
  ...Object.entries(claude).flatMap(([id, rates]) => [
    { id, match: { regex: `^(?:(?:.*/)?global\\.anthropic\\.)?${id}${suffix}` }, prices: claudePrices(rates, 1) },
    // On Bedrock, keeping a call inside one region costs a tenth more.
    { id: `regional.${id}`, match: { regex: `anthropic\\.${id}${suffix}` }, prices: claudePrices(rates, 1.1) },
  ]),
  ...Object.entries(gpt).map(([id, rates]) => ({
    id,
    match: { regex: `^${id.replace(".", "\\.")}${suffix}` },
    prices: gptPrices(rates, 1),
    price_variants: Object.entries(gptTiers).map(([tier, factor]) => ({
      when: { service_tier: tier },
      prices: gptPrices(rates, factor),
    })),
  })),
];

export const additions: Provider = { id: "additions", name: "Evidence Ledger", api_pattern: "$^", models };

/** What Claude's fast mode and US-only inference multiply the price of tokens by, also as Claude Code has it. */
export function surcharge(model: string, tier: string | undefined, region: string | undefined): number {
  if (!model.includes("claude")) return 1;
  const fast = /opus-4[-.][67]/.test(model) ? 6 : 2;
  return (tier === "fast" ? fast : 1) * (region === "us" ? 1.1 : 1);
}
