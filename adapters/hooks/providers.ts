import type { HookProviderId } from "../../ledger/state/installs.js";
import { claudeCode } from "./claude-code/client.js";
import { codex } from "./codex/client.js";
import { geminiCli } from "./gemini-cli/client.js";
import type { HookProvider } from "./provider.js";

export const hookProviders: Record<HookProviderId, HookProvider> = {
  "claude-code": claudeCode,
  "gemini-cli": geminiCli,
  codex,
};
