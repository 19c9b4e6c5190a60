import type { Adapter, Route } from "./declaration.js";

/** What each vendor's clients read. Some frameworks honour only one of OpenAI's two names. */
const ofRoute: Record<Route, Record<string, string>> = {
  "/openai": {
    OPENAI_BASE_URL: "{gateway}/openai/v1",
    OPENAI_API_BASE: "{gateway}/openai/v1",
    OPENAI_API_KEY: "{lease}",
  },
  "/anthropic": { ANTHROPIC_BASE_URL: "{gateway}/anthropic", ANTHROPIC_API_KEY: "{lease}" },
  "/gemini": { GOOGLE_GEMINI_BASE_URL: "{gateway}/gemini", GEMINI_API_KEY: "{lease}" },
};

export function variableNames(adapter: Adapter): string[] {
  return Object.keys(Object.assign({}, ...adapter.routes.map((route) => ofRoute[route]), adapter.variables));
}
