import type { VendorName } from "../../ingest/edge/gateway/vendor.js";

/** For a client that calls any vendor's models. Those of other makers are served over OpenAI's API. */
export function vendorOfModel(model = ""): VendorName {
  return /claude/i.test(model) ? "anthropic" : /gemini/i.test(model) ? "gemini" : "openai";
}
