import { existsSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import type { HookProvider } from "./provider.js";
import { hookProviders } from "./providers.js";

const programs: Record<string, string> = { "claude-code": "claude", "gemini-cli": "gemini", codex: "codex" };

/** The clients that are on the PATH, or that have left their folder of settings. An editor's extension leaves only that. */
export function installedClients(env: NodeJS.ProcessEnv): HookProvider[] {
  const folders = (env.PATH ?? "").split(delimiter).filter(Boolean);
  return Object.values(hookProviders).filter(
    (provider) =>
      existsSync(dirname(provider.userSettings(env))) ||
      folders.some((folder) => existsSync(join(folder, programs[provider.id] ?? provider.id))),
  );
}
