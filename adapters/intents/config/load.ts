import { existsSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { z } from "zod";
import { readText } from "../../../infra/user-files.js";
import { parseYaml } from "../../../infra/yaml.js";
import { LedgerError, messageOf } from "../../../proto/errors.js";
import type { Variables } from "../credentials.js";
import { defineProvider } from "../manifest.js";
import type { Provider, RemoteProvider } from "../provider.js";
import { githubProvider } from "../providers/github.js";
import { gitlabProvider } from "../providers/gitlab.js";
import { httpProvider } from "../providers/remote-http.js";
import { mcpProvider } from "../providers/remote-mcp.js";
import { slackProvider } from "../providers/slack.js";
import type { Adapter } from "../registry.js";
import { mcpTools } from "../tools/mcp.js";
import { openClawTools } from "../tools/openclaw.js";
import { configSchema, type IntentsConfig } from "./schema.js";
import { expand, variablesFrom } from "./variables.js";

/** The price list is large, so it loads only for those who use a model. */
const models = () => import("../models/vendors.js");

/** A configuration file, and the .env beside it. */
export interface Loaded {
  readonly config: IntentsConfig;
  readonly variables: Variables;
  readonly folder: string;
}

export async function loadIntentsConfig(path: string, mayBeAbsent: boolean): Promise<Loaded> {
  const folder = dirname(resolve(path));
  const variables = await variablesFrom(join(folder, ".env"));
  const exists = existsSync(path);
  if (!exists && !mayBeAbsent)
    throw new LedgerError(
      "config_invalid",
      `there is no ${path}. Write it as docs/reference/intents.md shows, or name another file.`,
    );
  const expanded = z.preprocess(
    (value, context) =>
      expand(value, variables, (name, at) =>
        context.addIssue({
          code: "custom",
          path: [...at],
          message: `${name} is not set in the environment or in .env`,
        }),
      ),
    configSchema,
  );
  const text = exists ? await readText(path, 4 * 1024 * 1024) : "";
  return { config: parseYaml(text, expanded, { path, code: "config_invalid" }), variables, folder };
}

export async function buildProvider(
  entry: IntentsConfig["providers"][number],
  loaded: Loaded,
): Promise<Provider | RemoteProvider> {
  if (entry.type === "module") return defineProvider(await fromModule<Provider>(entry, loaded));
  const more = settingsOf(entry, loaded);
  switch (entry.type) {
    case "openai":
      return (await models()).openAiProvider({ ...entry, ...more });
    case "anthropic":
      return (await models()).anthropicProvider({ ...entry, ...more });
    case "slack":
      return slackProvider({ ...entry, ...more });
    case "github":
      return githubProvider({ ...entry, ...more });
    case "gitlab":
      return gitlabProvider({ ...entry, ...more });
    case "http":
      return httpProvider({ ...entry, ...more });
    case "mcp":
      return mcpProvider({ ...entry, ...more });
  }
}

export async function buildAdapter(entry: IntentsConfig["adapters"][string], loaded: Loaded): Promise<Adapter> {
  if (entry.type === "module") return fromModule<Adapter>(entry, loaded);
  const more = settingsOf(entry, loaded);
  switch (entry.type) {
    case "openai":
      return (await models()).openAiModel({ ...entry, ...more });
    case "anthropic":
      return (await models()).anthropicModel({ ...entry, ...more });
    case "mcp":
      return mcpTools({ ...entry, ...more });
    case "openclaw":
      return openClawTools({ ...entry, ...more });
  }
}

function settingsOf({ timeout }: { timeout?: number | undefined }, { variables, folder }: Loaded) {
  return { timeoutMillis: timeout, variables, cwd: folder };
}

/** The user's own module, whose default export makes a provider or an adapter from its settings. */
async function fromModule<Made>(entry: { path: string; settings?: unknown }, { folder }: Loaded): Promise<Made> {
  try {
    const module: { default(settings: unknown): Made } = await import(pathToFileURL(resolve(folder, entry.path)).href);
    return await module.default(entry.settings);
  } catch (error) {
    const remedy = "Its default export must be a function of its settings";
    throw new LedgerError("config_invalid", `cannot use ${entry.path} (${messageOf(error)}). ${remedy}.`, {
      cause: error,
    });
  }
}
