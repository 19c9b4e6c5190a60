import type { Config } from "../../infra/config.js";
import type { TranscriptDialect, TranscriptSources } from "../../ingest/edge/transcripts/facts.js";
import { createPricer } from "../vendors/prices.js";
import { hookProviders } from "./providers.js";

export const transcriptDialects: readonly TranscriptDialect[] = Object.values(hookProviders).flatMap(
  ({ transcripts }) => transcripts ?? [],
);

export function transcriptSources(config: Pick<Config, "gateway">): TranscriptSources {
  const dialects = Object.fromEntries(transcriptDialects.map((dialect) => [dialect.provider, dialect]));
  return { dialects, price: createPricer(config.gateway.prices) };
}
