import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { z } from "zod";
import { createOnce, listIfPresent } from "../../infra/files.js";
import { type Home, newerFormat } from "../../infra/home.js";
import { readText } from "../../infra/user-files.js";
import { parseYaml } from "../../infra/yaml.js";
import { LedgerError } from "../../proto/errors.js";
import { frameworks } from "./built-in/frameworks.js";
import { programs } from "./built-in/programs.js";
import { type Adapter, declarationSchema } from "./declaration.js";

export const builtIn: readonly Adapter[] = [...frameworks, ...programs].map((one) => ({ ...one, source: "built_in" }));

export interface Registry {
  readonly adapters: readonly Adapter[];
  /** Why each plugin that could not be read was left out. */
  readonly problems: readonly LedgerError[];
}

/** The built-in adapters and the home's plugins. A broken plugin spoils no other adapter. */
export async function loadRegistry(home: Home): Promise<Registry> {
  const adapters = [...builtIn];
  const problems = [];
  for (const name of listIfPresent(pluginFolder(home)).filter((file) => /^[^.].*\.(ya?ml|json)$/.test(file))) {
    const path = join(pluginFolder(home), name);
    try {
      const plugin = parsePlugin(await readText(path, 16 * 1024), path);
      if (adapters.some(({ id }) => id === plugin.id))
        throw new LedgerError("adapter_invalid", `${path}: the id ${plugin.id} is taken. Choose another.`);
      adapters.push(plugin);
    } catch (error) {
      problems.push(LedgerError.of(error));
    }
  }
  return { adapters, problems };
}

export function adapterNamed({ adapters, problems }: Registry, id: string): Adapter {
  const adapter = adapters.find((known) => known.id === id);
  if (adapter) return adapter;
  const hint = problems[0] ? ` A plugin could not be read: ${problems[0].message}` : "";
  throw new LedgerError(
    "adapter_unknown",
    `there is no adapter ${JSON.stringify(id.slice(0, 80))}. "ledger adapters list" shows them.${hint}`,
  );
}

export function pluginFolder(home: Home): string {
  return join(home.root, "adapters");
}

/** Creates the plugins' folder, with a sample that is not loaded until it is renamed. */
export function createPluginFolder(home: Home): string {
  const path = join(pluginFolder(home), "my-runtime.yaml.sample");
  mkdirSync(pluginFolder(home), { recursive: true, mode: 0o700 });
  createOnce(path, sample);
  return path;
}

const format = z.int().default(1);

function parsePlugin(text: string, path: string): Adapter {
  const source = { path, code: "adapter_invalid" } as const;
  const stated = parseYaml(text, z.looseObject({ format }), source).format;
  if (stated > 1) throw newerFormat(path, stated);
  const { format: _, ...declaration } = parseYaml(text, declarationSchema.extend({ format }), source);
  return { ...declaration, source: "plugin" };
}

const sample = `# An adapter of your own. Save it here with a name that ends in .yaml. docs/reference/adapters.md describes each key.
format: 1
id: my-runtime
title: My runtime
version: 1.0.0
command: [my-runtime]
probes:
  - { type: command, program: my-runtime, args: [--version] }
routes: [/openai]
variables:
  MY_RUNTIME_URL: "{gateway}/openai/v1"
  MY_RUNTIME_KEY: "{lease}"
events:
  agent_process_started: run
  agent_process_exited: run
  stdout: run
  stderr: run
  llm_request: route
  llm_response: route
blindSpots:
  tools_unseen: Its tool calls are not seen.
`;
