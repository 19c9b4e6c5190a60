import type { Home } from "../../infra/home.js";
import { LedgerError } from "../../proto/errors.js";
import { boundedName } from "../../proto/event.js";
import { isObject } from "../../proto/fields.js";
import type { Action } from "../sdk/action.js";
import { createHomeClient } from "../sdk/client.js";
import type { Details } from "../sdk/facts.js";
import type { Fields } from "./capabilities/capability.js";
import { failureOf, invalid } from "./failure.js";
import type { ModelAdapter, ModelRequest, ModelResponse } from "./models/model.js";
import { covers } from "./runtime/grants.js";
import { requireAgent } from "./runtime/intent.js";
import type { RuntimeSettings } from "./runtime/runtime.js";
import type { ToolAdapter } from "./tools/tool.js";

export type Adapter = ModelAdapter | ToolAdapter;

export interface Caller {
  readonly actor: string;
  readonly session?: string | undefined;
  readonly parentActionId?: string | undefined;
}

export interface RegistrySettings extends Pick<RuntimeSettings, "intentLog" | "actors"> {
  readonly home: Home;
  /** Adapters, as `files`, or single tools, as `files/read_file`. A name may end in `*`. */
  readonly allow: readonly string[];
}

/** Model and tool adapters, by name. */
export class AdapterRegistry {
  readonly #settings: RegistrySettings;
  readonly #adapters = new Map<string, Adapter>();

  constructor(settings: RegistrySettings) {
    this.#settings = settings;
  }

  register(name: string, adapter: Adapter): void {
    if (this.#adapters.has(name) || !/^[\w.-]{1,64}$/.test(name))
      throw new LedgerError("usage", `${JSON.stringify(name)} is taken, or is no adapter name. Choose another.`);
    this.#adapters.set(name, adapter);
  }

  /** The adapter itself. What is done with it passes no allowlist and leaves no evidence. */
  get(name: string): Adapter | undefined {
    return this.#adapters.get(name);
  }

  names(): string[] {
    return [...this.#adapters.keys()];
  }

  /** Calls a model's `complete` or a tool, if it is allowed. The request is on disk first. */
  call(name: string, target: "complete", request: string | ModelRequest, caller: Caller): Promise<ModelResponse>;
  call(name: string, target: string, args: Fields, caller: Caller): Promise<unknown>;
  async call(name: string, target: string, args: string | ModelRequest | Fields, caller: Caller): Promise<unknown> {
    const { home, intentLog, actors, allow } = this.#settings;
    const agentId = requireAgent(caller.actor, actors);
    const adapter = this.get(name);
    if (!adapter) throw new LedgerError("not_found", `there is no adapter ${JSON.stringify(name)}. Register it first.`);
    const isModel = "complete" in adapter;
    const client = createHomeClient("intent", { agentId, home: home.root, adapter: "registry" });
    const action = client.start({
      ...(isModel
        ? { kind: "llm", name: adapter.model }
        : { kind: "tool", name: boundedName(target), tool: { type: adapter.type, server: name } }),
      ...{ input: args, session: caller.session, parent: caller.parentActionId },
    });

    try {
      if (!covers(allow, name) && !covers(allow, `${name}/${target}`))
        throw new LedgerError("authority_denied", `${name}/${target} is not allowed. Add it under allow.`);
      intentLog.refuseFrozen(agentId);
      const [receipt] = await action.receipts();
      if (receipt?.state === "refused") throw LedgerError.from(receipt.code, receipt.message);
    } catch (error) {
      await action.finish("denied", { cause: LedgerError.of(error).code });
      throw error;
    }

    return recorded(action, isModel, async () => {
      if (isModel && target === "complete") {
        // `complete` checks the request itself.
        const output = await adapter.complete(args as string | ModelRequest);
        return { output, llm: output.usage };
      }
      if (!isModel && isObject(args)) return { output: await adapter.call(target, args) };
      throw invalid(isModel ? 'a model has one target. Call "complete".' : "a tool takes an object. Pass one.");
    });
  }

  async close(): Promise<void> {
    await Promise.all([...this.#adapters.values()].map((adapter) => "close" in adapter && adapter.close?.()));
  }
}

async function recorded(action: Action, isModel: boolean, work: () => Promise<Details>): Promise<unknown> {
  try {
    const details = await work();
    await action.complete(details);
    return details.output;
  } catch (error) {
    const { code, circumstances } = failureOf(error, () => "");
    const outcome = circumstances.uncertain && !isModel ? "unknown" : "failed";
    await action.finish(outcome, { cause: code, llm: circumstances.llm });
    throw error;
  }
}
