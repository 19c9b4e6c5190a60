import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { applyEdits, modify } from "jsonc-parser";
import { hasConfiguredKey } from "../../../infra/config.js";
import { messageOf } from "../../../proto/errors.js";
import { geminiCli } from "../../hooks/gemini-cli/client.js";
import { readLayer, readSettings } from "../../hooks/settings.js";
import { objectIn, textIn } from "../../vendors/document.js";
import type { ClientSetup, Situation } from "./client.js";

const systemFolder = process.platform === "darwin" ? "/Library/Application Support/GeminiCli" : "/etc/gemini-cli";

/**
 * With a base URL and no saved sign-in, Gemini CLI picks a type that it then rejects. No flag or variable names the type,
 * and it reads system settings only from root. So the type that it would have picked is saved, as its own first run does.
 */
export function geminiCliSetup({ shell, folder, config }: Situation): ClientSetup {
  const system = shell.GEMINI_CLI_SYSTEM_SETTINGS_PATH || join(systemFolder, "settings.json");
  const defaults = shell.GEMINI_CLI_SYSTEM_DEFAULTS_PATH || join(dirname(system), "system-defaults.json");
  const user = join(shell.GEMINI_CLI_HOME || homedir(), ".gemini/settings.json");
  const saved = [defaults, user, join(folder, ".gemini/settings.json"), system]
    .map((path) => textIn(objectIn(objectIn(readLayer(path).values.security).auth).selectedType))
    .findLast(Boolean);
  const type = saved ?? typeFromVariables(shell);
  if (type === "oauth-personal" || type === "compute-default-credentials")
    return { unroutable: "Gemini CLI is signed in with a Google account, whose calls ignore the base URL" };
  if (saved || type === "vertex-ai") return {};
  if (!type && !hasConfiguredKey(config.gateway, "gemini"))
    return { unroutable: 'Gemini CLI has no saved sign-in. Run "gemini" once to choose one, or export GEMINI_API_KEY' };
  try {
    saveKeySignIn(user);
    return { notice: `Gemini CLI takes a gateway only with a saved sign-in, so ${user} now says to use an API key.` };
  } catch (error) {
    return { unroutable: `Gemini CLI needs a saved sign-in, and none could be saved (${messageOf(error)})` };
  }
}

/** The sign-in that it would choose unwrapped. */
function typeFromVariables(shell: NodeJS.ProcessEnv): string | undefined {
  if (shell.GOOGLE_GENAI_USE_GCA === "true") return "oauth-personal";
  if (shell.GOOGLE_GENAI_USE_VERTEXAI === "true") return "vertex-ai";
  if (shell.CLOUD_SHELL === "true" || shell.GEMINI_CLI_USE_COMPUTE_ADC === "true") return "compute-default-credentials";
  return shell.GEMINI_API_KEY ? "gemini-api-key" : undefined;
}

function saveKeySignIn(path: string): void {
  const { text = "", flaw } = readSettings(path, geminiCli);
  if (flaw) throw new Error(flaw);
  const formattingOptions = { insertSpaces: true, tabSize: 2 };
  const edits = modify(text, ["security", "auth", "selectedType"], "gemini-api-key", { formattingOptions });
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, applyEdits(text, edits));
}
