// Picks the provider for an intent: the first, in the configured order, that meets every requirement.
import { LedgerError } from "../../../proto/errors.js";
import { limits } from "../../../proto/limits.js";
import { type Fields, problemIn } from "../capabilities/capability.js";
import { factsOf, fromFacts } from "../capabilities/facts.js";
import { invalid } from "../failure.js";
import { claimsOf, type Implementation, type Provider } from "../provider.js";
import type { Intent } from "./intent.js";

export interface Route {
  readonly provider: Provider;
  readonly handler: Implementation;
  readonly input: Fields;
  readonly facts: string[];
  readonly target: string | undefined;
}

/** The order in which a provider can fall short. The refusal of the one that came nearest is the one reported. */
const stages = ["unsupported_profile", "missing_trait", "evidence_missing", "invalid_request"];

export async function resolve(providers: AsyncIterable<Provider>, intent: Intent): Promise<Route> {
  const refusals: LedgerError[] = [];
  for await (const provider of providers) {
    const handler = handlerFor(provider, intent.capability);
    try {
      if (handler) return routeTo(provider, handler, intent);
    } catch (error) {
      refusals.push(LedgerError.of(error));
    }
  }
  const [nearest] = refusals.sort((left, right) => stages.indexOf(right.code) - stages.indexOf(left.code));
  const missing = `no provider implements ${JSON.stringify(intent.capability)}. "ledger intents list" shows what there is.`;
  throw nearest ?? new LedgerError("unknown_capability", missing);
}

export function handlerFor(provider: Provider | undefined, capability: string | undefined): Implementation | undefined {
  return provider?.implements.find((handler) => handler.capability.id === capability);
}

export function targetOf(handler: Implementation, facts: readonly string[] | undefined): string | undefined {
  return handler.target?.(fromFacts(facts, handler.capability.facts?.input)).slice(0, limits.nameCharacters);
}

function routeTo(provider: Provider, handler: Implementation, intent: Intent): Route {
  const { capability, profiles = [], traits = [] } = handler;
  const gated = Object.entries(capability.gates ?? {}).filter(([field]) => intent.input[field] !== undefined);
  const demand = (code: LedgerError["code"], kind: string, wanted: string[], offered: readonly string[]): void => {
    const lacking = wanted.find((id) => !offered.includes(id));
    if (lacking === undefined) return;
    throw new LedgerError(
      code,
      `no provider of ${capability.id} has the ${kind} "${lacking}". Do without it, or add a provider that has it.`,
    );
  };
  demand("unsupported_profile", "profile", intent.profile === undefined ? [] : [intent.profile], profiles);
  // Every provider counts as idempotent, because the log stops a key from being used twice.
  const wanted = [...(intent.traits ?? []), ...gated.map(([, trait]) => trait)];
  demand("missing_trait", "trait", wanted, [...traits, "idempotency"]);
  demand("evidence_missing", "claim", intent.claims ?? [], ["execution", ...claimsOf(handler)]);

  const parsed = capability.input.safeParse(intent.input);
  if (!parsed.success)
    throw invalid(`${problemIn(parsed.error, "input")}. See ${capability.id} in docs/reference/intents.md.`);
  const facts = factsOf(parsed.data, capability.facts?.input);
  if (facts.length > limits.intentFacts)
    throw invalid(`the input has ${facts.length} references, over the limit of ${limits.intentFacts}. Split it.`);
  return { provider, handler, input: parsed.data, facts, target: targetOf(handler, facts) };
}
