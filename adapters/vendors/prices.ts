// Prices come from the configuration, else from the list bundled with @pydantic/genai-prices. Nothing is fetched.
import { calcPrice, findProvider, type PriceOptions } from "@pydantic/genai-prices";
import type { Config } from "../../infra/config.js";
import { Recent } from "../../infra/recent.js";
import type { Pricer, VendorName } from "../../ingest/gateway/vendor.js";

const providerIds: Record<VendorName, string> = { openai: "openai", anthropic: "anthropic", gemini: "google" };

export function createPricer(configured: Config["gateway"]["prices"]): Pricer {
  const ownPrices = new Map(Object.entries(configured));
  const listings = new Recent<string, { listing: Listing | undefined }>(500);
  return (vendor, upstream, asked, { model = asked, tokens, tier }) => {
    const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = tokens;
    if (inputTokens === undefined || outputTokens === undefined) return undefined;
    const uncached = inputTokens - cacheReadTokens - cacheWriteTokens;
    if (uncached < 0) return undefined;

    const own = ownPrices.get(model) ?? ownPrices.get(asked);
    if (own) {
      const { input, output, cacheRead = input, cacheWrite = input } = own;
      const cached = cacheReadTokens * cacheRead + cacheWriteTokens * cacheWrite;
      return (uncached * input + cached + outputTokens * output) / 1e6;
    }
    const key = JSON.stringify([vendor, upstream, model, asked]);
    const { listing } =
      listings.get(key) ?? listings.set(key, { listing: listingOf(vendor, upstream, [model, asked]) });
    const usage = {
      input_tokens: inputTokens,
      output_tokens: outputTokens,
      cache_read_tokens: cacheReadTokens,
      cache_write_tokens: cacheWriteTokens,
    };
    const priceContext = tier ? { service_tier: tier } : undefined;
    return listing && tryPrice(usage, listing.model, { ...listing.options, priceContext })?.total_price;
  };
}

interface Listing {
  readonly model: string;
  readonly options: PriceOptions;
}

/** A known host has its own prices. Any other is taken to charge what the model's maker does. */
function listingOf(vendor: VendorName, upstream: string, models: readonly string[]): Listing | undefined {
  const host = findProvider({ providerApiUrl: upstream });
  const places = host ? [{ providerId: host.id }] : [{ providerId: providerIds[vendor] }, {}];
  for (const model of models) {
    for (const options of places) {
      const found = tryPrice({}, model, options);
      // Searching one model instead of hundreds makes each later call quick.
      if (found) return { model, options: { provider: { ...found.provider, models: [found.model] } } };
    }
  }
  return undefined;
}

function tryPrice(...args: Parameters<typeof calcPrice>): ReturnType<typeof calcPrice> {
  try {
    return calcPrice(...args);
  } catch {
    return null;
  }
}
