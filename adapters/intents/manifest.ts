// The rules for what a provider may declare.
import { LedgerError } from "../../proto/errors.js";
import { coreCapability } from "./capabilities/core.js";
import { credentialRemedy, variableOf } from "./credentials.js";
import type { Implementation, Provider } from "./provider.js";

export const providerIdPattern = /^[a-z0-9][a-z0-9._-]{0,63}$/;

const namespace = /^(experimental|(community|vendor|org)\.[a-z0-9][a-z0-9-]*)\./;
const ownCapability = new RegExp(`(?!.*__)${namespace.source}[a-z][a-z0-9_]*(\\.[a-z][a-z0-9_]*){1,2}$`);
const coreClaims = ["execution", "delivery", "state", "approval"];

/** Where a provider disagrees with itself, or with the capabilities that it implements. */
export function manifestProblems({ id, credential, implements: all }: Provider): string[] {
  const ids = all.map(({ capability }) => capability.id);
  return [
    !providerIdPattern.test(id) && 'its id must be up to 64 lower-case letters, digits, ".", "_" and "-"',
    credential !== undefined && !variableOf(credential) && `for its credential, ${credentialRemedy}`,
    all.length === 0 && "it implements nothing",
    new Set(ids).size < ids.length && "it implements one capability twice",
    ...all.flatMap(implementationProblems),
  ].filter((problem) => problem !== false);
}

/** Where a provider puts ids of its own into the core vocabulary. */
export function namespaceProblems(provider: Provider): string[] {
  return provider.implements.flatMap(({ capability }) => {
    const { id } = capability;
    const core = coreCapability(id);
    if (core) return core === capability ? [] : [`it redefines ${id}. Use the core definition`];
    return ownCapability.test(id) ? [] : [`${id} is no core capability. Name it like vendor.acme.invoice.send`];
  });
}

export function isNamespaced(id: string): boolean {
  return namespace.test(id);
}

function implementationProblems({ capability, profiles, traits, claims, reconcile }: Implementation): string[] {
  const strangers = (kind: string, declared: readonly string[] = [], known: readonly string[] = []): string[] =>
    declared
      .filter((id) => !known.includes(id) && !isNamespaced(id))
      .map((id) => `${capability.id} has no ${kind} "${id}". Name your own like vendor.acme.${id}`);
  return [
    ...strangers("profile", profiles, capability.profiles),
    ...strangers("trait", traits, [...(capability.traits ?? []), "idempotency"]),
    ...strangers("claim", claims, coreClaims),
    ...(capability.mutating && !reconcile ? [`${capability.id} changes things, so it needs reconcile`] : []),
  ];
}

/** Checks a provider's declarations, and returns it. */
export function defineProvider(provider: Provider): Provider {
  const [problem] = [...namespaceProblems(provider), ...manifestProblems(provider)];
  if (problem) throw new LedgerError("config_invalid", `the provider ${provider.id} is not valid: ${problem}.`);
  return provider;
}
