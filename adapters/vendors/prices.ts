// Prices come from the configuration, else from the list bundled with @pydantic/genai-prices. Nothing is fetched.
import { calcPrice, findProvider, type ModelPrice, type PriceOptions } from "@pydantic/genai-prices";
import { LRUCache } from "lru-cache";
import type { Config } from "../../infra/config.js";
import type { Billed, Pricer, Vendor } from "../../ingest/edge/gateway/vendor.js";
import { vendors } from "./list.js";
import { additions, surcharge } from "./price-additions.js";

type Rates = Config["gateway"]["prices"][string];
/** In the price library's names. */
type Usage = Record<"input_tokens" | "output_tokens" | "cache_read_tokens" | "cache_write_tokens", number> &
  Billed["units"];
type Tariff = (usage: Usage) => number | undefined;

/** Searching the list is slow, so a reply with absurdly many steps or long names has no price. */
const [maxSteps, longestKey] = [100, 4096];

export function createPricer(configured: Config["gateway"]["prices"]): Pricer {
  const own = new Map(Object.entries(configured).map(([model, rates]) => [model, flat(rates)]));
  const tariffs = new LRUCache<string, Tariff>({ max: 400 });
  return (vendorName, upstream, asked, reply) => {
    const vendor = vendors.find(({ name }) => name === vendorName);
    const { tokens, tier, region, billed = tokens.outputTokens === undefined ? [] : [tokens] } = reply;
    if (billed.length > maxSteps) return undefined;
    const priceOf = (step: Billed): number | undefined => {
      const usage = usageOf(step);
      if (!usage) return undefined;
      const model = step.model ?? reply.model ?? asked;
      // A step by another model is never priced as the one that was asked for.
      const names = step.model && step.model !== reply.model ? [model] : [model, asked];
      if (vendor?.isPricedAsAsked) names.reverse();
      // Some prices change with the time of day.
      const key = [vendorName, upstream, ...names, tier, Math.floor(Date.now() / 60_000)].join("\n");
      if (key.length > longestKey) return undefined;
      let tariff = [model, ...names].map((name) => own.get(name)).find(Boolean) ?? tariffs.get(key);
      if (!tariff) {
        tariff = listed(vendor, upstream, names, tier);
        tariffs.set(key, tariff);
      }
      const price = tariff(usage);
      return price && price * surcharge(model, tier, region);
    };
    const prices = billed.map(priceOf).filter((price) => price !== undefined);
    return prices.length > 0 && prices.length === billed.length
      ? prices.reduce((sum, price) => sum + price)
      : undefined;
  };
}

function usageOf({
  inputTokens,
  outputTokens = 0,
  cacheReadTokens = 0,
  cacheWriteTokens = 0,
  units,
}: Billed): Usage | undefined {
  if (inputTokens === undefined || inputTokens < cacheReadTokens + cacheWriteTokens) return undefined;
  return {
    ...Object.fromEntries(Object.entries(units ?? {}).filter(([, count]) => count !== undefined)),
    input_tokens: inputTokens,
    output_tokens: outputTokens,
    cache_read_tokens: cacheReadTokens,
    cache_write_tokens: cacheWriteTokens,
  };
}

function flat({ input, output, cacheRead = input, cacheWrite = input, cacheWrite1h = cacheWrite }: Rates): Tariff {
  return ({
    input_tokens: all,
    output_tokens: said,
    cache_read_tokens: read,
    cache_write_tokens: written,
    cache_write_1h_tokens: lasting = 0,
  }) =>
    ((all - read - written) * input +
      read * cacheRead +
      (written - lasting) * cacheWrite +
      lasting * cacheWrite1h +
      said * output) /
    1e6;
}

/** Uses the upstream's own prices if the list knows its host, and otherwise those of the model's maker. */
function listed(
  vendor: Vendor | undefined,
  upstream: string,
  models: readonly string[],
  tier: string | undefined,
): Tariff {
  const host = findProvider({ providerApiUrl: upstream });
  const priceContext = tier ? { service_tier: tier } : undefined;
  const lists: PriceOptions[] = host
    ? [{ providerId: host.id }, { provider: additions }]
    : [{ providerId: vendor?.priceList ?? vendor?.name }, { provider: additions }, {}];
  for (const model of models) {
    for (const list of lists) {
      const options = { ...list, priceContext };
      const found = tryPrice({}, model, options);
      if (!found) continue;
      const exact: Tariff = (usage) => tryPrice(usage, model, options)?.total_price;
      // The library is slow, so flat rates are applied here. It is asked only about tiers, fees and other units.
      const rates = found.total_price === 0 && ratesIn(found.model_price);
      const quick = rates && flat(rates);
      return quick ? (usage) => (hasOtherUnits(usage) ? exact : quick)(usage) : exact;
    }
  }
  const declared = models.flatMap((model) => Object.entries(vendor?.prices ?? {}).filter(([name]) => name === model));
  return declared[0] ? flat(declared[0][1]) : () => undefined;
}

function hasOtherUnits(usage: Usage): boolean {
  return Boolean(
    usage.web_searches || usage.input_audio_tokens || usage.output_audio_tokens || usage.output_image_tokens,
  );
}

function ratesIn(price: ModelPrice): Rates | undefined {
  const { input_mtok: input, output_mtok: output } = price;
  const { cache_read_mtok: cacheRead, cache_write_mtok: cacheWrite, cache_write_1h_mtok: cacheWrite1h } = price;
  if (typeof input !== "number" || typeof output !== "number") return undefined;
  return typeof cacheRead === "object" || typeof cacheWrite === "object" || typeof cacheWrite1h === "object"
    ? undefined
    : { input, output, cacheRead, cacheWrite, cacheWrite1h };
}

function tryPrice(...args: Parameters<typeof calcPrice>): ReturnType<typeof calcPrice> {
  try {
    return calcPrice(...args);
  } catch {
    return null;
  }
}
