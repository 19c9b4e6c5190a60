import type { Billed } from "../../ingest/edge/gateway/vendor.js";
import { countIn, objectIn } from "./document.js";
import type { Usage } from "./usage.js";

/** The usage of a chat completion or a response, as OpenAI and the servers that imitate it write it. */
export function openAiSteps(usage: Usage): Billed[] {
  const read = objectIn(usage.prompt_tokens_details ?? usage.input_tokens_details);
  const written = objectIn(usage.completion_tokens_details ?? usage.output_tokens_details);
  let inputTokens = countIn(usage.prompt_tokens ?? usage.input_tokens);
  let outputTokens = countIn(usage.completion_tokens ?? usage.output_tokens);
  // A server that does not count sends zeros.
  if (!inputTokens && !outputTokens) return [];
  const cacheReadTokens = largest(
    read.cached_tokens,
    usage.prompt_cache_hit_tokens,
    usage.cached_tokens,
    usage.cache_read_input_tokens,
  );
  const cacheWriteTokens = largest(
    read.cache_write_tokens,
    read.cache_creation_input_tokens,
    usage.cache_creation_input_tokens,
  );
  if (inputTokens !== undefined && outputTokens !== undefined) {
    const cached = (cacheReadTokens ?? 0) + (cacheWriteTokens ?? 0);
    const reasoning = countIn(written.reasoning_tokens ?? usage.reasoning_tokens) ?? 0;
    const total = countIn(usage.total_tokens) ?? 0;
    // Proxies in front of Claude count cached tokens beside the input.
    if (cached > inputTokens || (cached !== reasoning && total === inputTokens + outputTokens + cached))
      inputTokens += cached;
    // xAI counts reasoning beside the output, and Gemini only in the total.
    outputTokens = Math.max(total - inputTokens, reasoning > outputTokens ? outputTokens + reasoning : outputTokens);
  }
  const units = {
    input_audio_tokens: countIn(read.audio_tokens),
    cache_audio_read_tokens: 0,
    output_audio_tokens: countIn(written.audio_tokens),
    web_searches: countIn(usage.web_searches),
  };
  return [{ inputTokens, outputTokens, cacheReadTokens, cacheWriteTokens, units }];
}

function largest(...values: readonly unknown[]): number | undefined {
  const counts = values.flatMap((value) => countIn(value) ?? []);
  return counts.length > 0 ? Math.max(...counts) : undefined;
}
