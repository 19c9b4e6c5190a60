import { join } from "node:path";
import { type Home, locateHome } from "../../infra/home.js";
import { buildAdapter, buildProvider, loadIntentsConfig } from "./config/load.js";
import type { Delegates } from "./hosting/http.js";
import type { Provider } from "./provider.js";
import { AdapterRegistry } from "./registry.js";
import type { Grant } from "./runtime/grants.js";
import { homeIntentLog } from "./runtime/intent-log.js";
import { type Health, Providers } from "./runtime/providers.js";
import { Runtime } from "./runtime/runtime.js";

export interface IntentsOptions {
  /** The default is `LEDGER_HOME`, else `~/.evidence-ledger`. */
  readonly home?: string | undefined;
  /** A YAML file. The default is `LEDGER_INTENTS`, else intents.yaml in the home. */
  readonly config?: string | undefined;
  /** These come before the file's providers. With them, the default file need not exist. */
  readonly providers?: readonly Provider[] | undefined;
  /** These add to the file's. */
  readonly grants?: readonly Grant[] | undefined;
  readonly allow?: readonly string[] | undefined;
}

export interface Intents extends Pick<Runtime, "execute" | "reconcile"> {
  readonly adapters: AdapterRegistry;
  /** Asks each provider whether it is reachable. That has no effect. */
  health(): Promise<Health[]>;
  /** Ends the MCP servers that it started. */
  close(): Promise<void>;
}

/** Opens a runtime on a home. Intents need its ledger to be up. */
export async function openIntents(options: IntentsOptions = {}): Promise<Intents> {
  const { runtime, adapters, close } = await assemble(locateHome(options.home), options);
  return {
    execute: (intent) => runtime.execute(intent),
    reconcile: (only) => runtime.reconcile(only),
    health: () => runtime.settings.providers.health(),
    adapters,
    close,
  };
}

export interface Assembly {
  readonly runtime: Runtime;
  readonly adapters: AdapterRegistry;
  readonly delegates: Delegates;
  close(): Promise<void>;
}

export async function assemble(home: Home, options: IntentsOptions): Promise<Assembly> {
  const path = options.config || process.env.LEDGER_INTENTS;
  const isInCode = Boolean(options.providers ?? options.allow);
  const loaded = await loadIntentsConfig(path || join(home.root, "intents.yaml"), !path && isInCode);
  const { config, variables } = loaded;
  const { actors, delegates, settleAfter: settleAfterMillis } = config;
  const configured = await Promise.all(config.providers.map((entry) => buildProvider(entry, loaded)));
  const providers = new Providers([...(options.providers ?? []), ...configured], variables);
  const intentLog = homeIntentLog(home);

  const adapters = new AdapterRegistry({ home, intentLog, actors, allow: [...config.allow, ...(options.allow ?? [])] });
  for (const [name, entry] of Object.entries(config.adapters))
    adapters.register(name, await buildAdapter(entry, loaded));
  const grants = [...config.grants, ...(options.grants ?? [])];
  return {
    runtime: new Runtime({ intentLog, providers, variables, grants, actors, settleAfterMillis, now: Date.now }),
    adapters,
    delegates,
    close: async () => void (await Promise.all([providers.close(), adapters.close()])),
  };
}
