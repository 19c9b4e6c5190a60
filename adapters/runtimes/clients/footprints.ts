// What each coding agent needs of a sandbox.
import { homedir } from "node:os";
import { join } from "node:path";

export interface Footprint {
  /** The folder of its login and its state, which is made if it is absent. */
  readonly folder: string;
  /** Other files of its state, each with the text that stands for an absent one. */
  readonly files: Readonly<Record<string, string>>;
  /** The files in that folder that can switch a hook off, likewise. */
  readonly settings: Readonly<Record<string, string>>;
  /** Those in a project. */
  readonly projectSettings: readonly string[];
  /** The hosts that it reaches by itself, to sign in, to report and to update. */
  readonly hosts: readonly string[];
}

export const footprints: Partial<Record<string, (env: NodeJS.ProcessEnv) => Footprint>> = {
  "claude-code": ({ CLAUDE_CONFIG_DIR: moved }) => ({
    folder: moved || join(homedir(), ".claude"),
    files: moved ? {} : { [join(homedir(), ".claude.json")]: "{}\n" },
    settings: { "settings.json": "{}\n" },
    projectSettings: [".claude/settings.json", ".claude/settings.local.json"],
    // biome-ignore format: a vocabulary reads best as a sentence
    hosts: ["*.anthropic.com", "claude.ai", "*.claude.ai", "claude.com", "*.claude.com", "http-intake.logs.us5.datadoghq.com"],
  }),
  "gemini-cli": ({ GEMINI_CLI_HOME: moved }) => ({
    folder: join(moved || homedir(), ".gemini"),
    files: {},
    settings: { "settings.json": "{}\n" },
    projectSettings: [".gemini/settings.json"],
    hosts: ["generativelanguage", "cloudcode-pa", "aiplatform", "oauth2", "play"].map(
      (name) => `${name}.googleapis.com`,
    ),
  }),
  codex: ({ CODEX_HOME: moved }) => ({
    folder: moved || join(homedir(), ".codex"),
    files: {},
    settings: { "config.toml": "", "hooks.json": '{ "hooks": {} }\n' },
    projectSettings: [".codex/config.toml", ".codex/hooks.json"],
    hosts: ["api.openai.com", "auth.openai.com", "chatgpt.com", "*.chatgpt.com"],
  }),
};
