// Prices come from the configuration, else from the list bundled with @pydantic/genai-prices. Nothing is fetched.
import { calcPrice, findProvider, type ModelPrice, type PriceOptions } from "@pydantic/genai-prices";
import type { Config } from "../../infra/config.js";
import { Recent } from "../../infra/recent.js";
import type { Pricer, VendorName } from "../../ingest/edge/gateway/vendor.js";

type Rates = Config["gateway"]["prices"][string];
type Usage = Record<"input_tokens" | "output_tokens" | "cache_read_tokens" | "cache_write_tokens", number>;
type Tariff = (usage: Usage) => number | undefined;

const providerIds: Record<VendorName, string> = { openai: "openai", anthropic: "anthropic", gemini: "google" };

export function createPricer(configured: Config["gateway"]["prices"]): Pricer {
  const own = new Map(Object.entries(configured).map(([model, rates]) => [model, flat(rates)]));
  const tariffs = new Recent<string, Tariff>(200);
  return (vendor, upstream, asked, { model = asked, tokens, tier }) => {
    const { inputTokens, outputTokens, cacheReadTokens = 0, cacheWriteTokens = 0 } = tokens;
    if (inputTokens === undefined || outputTokens === undefined) return undefined;
    if (inputTokens < cacheReadTokens + cacheWriteTokens) return undefined;
    // Some prices change with the time of day.
    const key = [vendor, upstream, model, asked, tier, Math.floor(Date.now() / 60_000)].join("\n");
    const tariff =
      own.get(model) ??
      own.get(asked) ??
      tariffs.get(key) ??
      tariffs.set(key, listed(vendor, upstream, [model, asked], tier));
    return tariff({
      input_tokens: inputTokens,
      output_tokens: outputTokens,
      cache_read_tokens: cacheReadTokens,
      cache_write_tokens: cacheWriteTokens,
    });
  };
}

function flat({ input, output, cacheRead = input, cacheWrite = input }: Rates): Tariff {
  return ({ input_tokens: all, output_tokens: said, cache_read_tokens: read, cache_write_tokens: written }) =>
    ((all - read - written) * input + read * cacheRead + written * cacheWrite + said * output) / 1e6;
}

/** A known host has its own prices. Any other is taken to charge what the model's maker does. */
function listed(vendor: VendorName, upstream: string, models: readonly string[], tier: string | undefined): Tariff {
  const host = findProvider({ providerApiUrl: upstream });
  const priceContext = tier ? { service_tier: tier } : undefined;
  for (const model of models) {
    for (const providerId of host ? [host.id] : [providerIds[vendor], undefined]) {
      const options: PriceOptions = { providerId, priceContext };
      const found = tryPrice({}, model, options);
      if (!found) continue;
      // The library takes as long as the rest of a call, so it is left only the prices that have steps or fees.
      const rates = found.total_price === 0 && ratesIn(found.model_price);
      return rates ? flat(rates) : (usage) => tryPrice(usage, model, options)?.total_price;
    }
  }
  return () => undefined;
}

function ratesIn(price: ModelPrice): Rates | undefined {
  const { input_mtok: input, output_mtok: output, cache_read_mtok: cacheRead, cache_write_mtok: cacheWrite } = price;
  if (typeof input !== "number" || typeof output !== "number") return undefined;
  return typeof cacheRead === "object" || typeof cacheWrite === "object"
    ? undefined
    : { input, output, cacheRead, cacheWrite };
}

function tryPrice(...args: Parameters<typeof calcPrice>): ReturnType<typeof calcPrice> {
  try {
    return calcPrice(...args);
  } catch {
    return null;
  }
}
