import type { HookProviderId } from "../../ledger/hooks/installs.js";
import { claudeCode } from "./claude-code.js";
import { codex } from "./codex.js";
import { geminiCli } from "./gemini-cli.js";
import type { HookProvider } from "./provider.js";

export const hookProviders: Record<HookProviderId, HookProvider> = {
  "claude-code": claudeCode,
  "gemini-cli": geminiCli,
  codex,
};
