// What a cost budget charges for a model call whose cost is not known. The log's own cost stays empty.
import type { Event } from "../../proto/event.js";

/** US dollars for a million tokens: above the standard price of every model that the supported clients choose by default. */
export const fallbackPrice = { input: 15, cacheRead: 1.5, output: 75 } as const;

/** English and code run at about four bytes a token. */
const bytesInToken = 4;

/** Where the vendor took the request and reported no usage, the request's size stands in for its input. */
export function fallbackCostUsd(llm: NonNullable<Event["llm"]>, requestBytes = 0): number {
  const { httpStatus = 0, outputTokens = 0, cacheReadTokens = 0 } = llm;
  const wasTaken = httpStatus >= 200 && httpStatus < 300;
  const { inputTokens = wasTaken ? Math.ceil(requestBytes / bytesInToken) : 0 } = llm;
  const cached = Math.min(cacheReadTokens, inputTokens);
  const { input, cacheRead, output } = fallbackPrice;
  return ((inputTokens - cached) * input + cached * cacheRead + outputTokens * output) / 1e6;
}
