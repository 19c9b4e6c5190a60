import type { HookProviderId } from "../../ledger/state/installs.js";
import { claudeCode } from "./claude-code/client.js";
import { codex } from "./codex/client.js";
import { copilot } from "./copilot/client.js";
import { cursor } from "./cursor/client.js";
import { geminiCli } from "./gemini-cli/client.js";
import { opencode } from "./opencode/client.js";
import type { HookProvider } from "./provider.js";
import { qwen } from "./qwen/client.js";

export const hookProviders: Record<HookProviderId, HookProvider> = {
  "claude-code": claudeCode,
  "gemini-cli": geminiCli,
  codex,
  copilot,
  opencode,
  qwen,
  cursor,
};
