import type { Home } from "../../infra/home.js";
import { storedState } from "../../ledger/state/stored.js";
import { LedgerError } from "../../proto/errors.js";
import { projectHookAgent } from "../hooks/health.js";
import type { Adapter, Route } from "./declaration.js";
import { adapterNamed, loadRegistry } from "./registry.js";
import { readSelection } from "./selection.js";

export interface Choice {
  readonly agent: string;
  readonly adapter: Adapter;
  readonly routes: readonly Route[];
  readonly model: string | null;
}

/** Fills in what a command left out: the agent from the project's hook, and the rest from its signed selection. */
export async function choose(home: Home, given: { agent?: string; adapter?: string }): Promise<Choice> {
  const registry = await loadRegistry(home);
  const named = given.adapter === undefined ? undefined : adapterNamed(registry, given.adapter);
  const agent = given.agent ?? projectHookAgent(home, process.cwd(), named?.hook) ?? "default";
  const selected = readSelection(storedState(home), agent, registry.adapters);
  if (selected.state === "altered") {
    const problem = `the selection for ${agent}, or the plugin that it names, is not as it was signed`;
    throw new LedgerError("selection_altered", `${problem}. Check it, then run "ledger adapters configure" again.`);
  }
  const selection = selected.state === "valid" ? selected.selection : undefined;
  const adapter = named ?? adapterNamed(registry, selection?.adapter ?? "generic-cli");
  const { routes, model } = selection?.adapter === adapter.id ? selection : { routes: adapter.routes, model: null };
  return { agent, adapter, routes, model };
}
