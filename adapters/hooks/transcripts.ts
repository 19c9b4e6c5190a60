import type { Config } from "../../infra/config.js";
import type { TranscriptSources } from "../../ingest/edge/transcripts/facts.js";
import { createPricer } from "../vendors/prices.js";
import { claudeTranscripts } from "./claude-code/transcript.js";
import { codexTranscripts } from "./codex/transcript.js";
import { geminiTranscripts } from "./gemini-cli/transcript.js";

export const transcriptDialects = {
  "claude-code": claudeTranscripts,
  "gemini-cli": geminiTranscripts,
  codex: codexTranscripts,
} as const;

export function transcriptSources(config: Pick<Config, "gateway">): TranscriptSources {
  return { dialects: transcriptDialects, price: createPricer(config.gateway.prices) };
}
