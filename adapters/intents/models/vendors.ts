import type { Provider } from "../provider.js";
import { reasoningProvider } from "../providers/reasoning.js";
import { anthropicDialect } from "./anthropic.js";
import { type ModelAdapter, type ModelSettings, modelAdapter } from "./model.js";
import { type OpenAiSettings, openAiDialect } from "./openai.js";

export const openAiModel = (settings: OpenAiSettings): ModelAdapter => modelAdapter(openAiDialect(settings), settings);
export const anthropicModel = (settings: ModelSettings): ModelAdapter =>
  modelAdapter(anthropicDialect(settings), settings);

export const openAiProvider = (settings: OpenAiSettings): Provider =>
  reasoningProvider(openAiDialect(settings), settings);
export const anthropicProvider = (settings: ModelSettings): Provider =>
  reasoningProvider(anthropicDialect(settings), settings);
