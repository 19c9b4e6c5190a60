// What a coding agent needs of a sandbox, beyond its own folder.
import { homedir } from "node:os";
import { join, relative } from "node:path";
import type { HookProvider } from "../../hooks/provider.js";

export interface Footprint {
  /** The files and folders of its login and its state. */
  readonly state: readonly string[];
  /** The hosts that it reaches by itself, to sign in and to report. */
  readonly hosts: readonly string[];
  /** The shared hosts from which it fetches updates and plugins. */
  readonly updates: readonly string[];
}

const updates = ["github.com", "api.github.com", "raw.githubusercontent.com", "registry.npmjs.org"];
const google = ["generativelanguage", "cloudcode-pa", "aiplatform", "oauth2", "play"];

const extras: Partial<Record<HookProvider["id"], (env: NodeJS.ProcessEnv) => Partial<Footprint>>> = {
  "claude-code": (env) => ({
    state: env.CLAUDE_CONFIG_DIR ? [] : [join(homedir(), ".claude.json")],
    // biome-ignore format: a vocabulary reads best as a sentence
    hosts: ["*.anthropic.com", "claude.ai", "*.claude.ai", "claude.com", "*.claude.com", "http-intake.logs.us5.datadoghq.com"],
  }),
  "gemini-cli": () => ({ hosts: google.map((name) => `${name}.googleapis.com`) }),
  codex: () => ({ hosts: ["api.openai.com", "auth.openai.com", "chatgpt.com", "*.chatgpt.com"] }),
  opencode: (env) => ({ state: [join(env.XDG_DATA_HOME || join(homedir(), ".local/share"), "opencode")] }),
};

export function footprintOf(client: HookProvider, env: NodeJS.ProcessEnv): Footprint {
  const { state = [], hosts = [] } = extras[client.id]?.(env) ?? {};
  return { state: [client.folder(env), ...state], hosts, updates };
}

/** The files and folders in a project through which a client's hook could be switched off. */
export function projectSettingsOf({ settingsFiles }: HookProvider, project: string): string[] {
  return settingsFiles.filter((name) => name.startsWith("./")).map((name) => join(project, name));
}

/** Those in its own folder, wherever a variable has moved that. */
export function userSettingsOf(client: HookProvider, env: NodeJS.ProcessEnv): string[] {
  return client.settingsFiles
    .filter((name) => name.startsWith("~/"))
    .map((name) => join(client.folder(env), relative(client.folder({}), join(homedir(), name.slice(2)))));
}
