// Finds the tool call that a connection belongs to, and whether the agent's calls explain it.
import type { Unexplained } from "../../../../ledger/coverage/sandboxed.js";
import { isNamed } from "../../../../proto/wildcards.js";
import type { Activity, OpenCall } from "../run-state.js";
import { canonicalHost, spellingsOf } from "./addresses.js";

/** The hosts that need no call to name them. */
export interface Expected {
  /** Those that the wrapped client reaches by itself, to sign in, to report and to update. */
  readonly client: readonly string[];
  /** Those from which it fetches updates and plugins. Anyone can publish there, so they count only between calls. */
  readonly updates: readonly string[];
  /** Those of the project's git remotes. */
  readonly remotes: readonly string[];
}

/** A call that runs a package manager explains connections to its usual registry. */
const registries: readonly (readonly [programs: RegExp, hosts: readonly string[]])[] = [
  [/^(?:npm|npx|pnpm|yarn|bun|bunx|corepack)\b/, ["registry.npmjs.org", "registry.yarnpkg.com"]],
  [/^(?:pip3?|pipx|uv|uvx|poetry)\b/, ["pypi.org", "files.pythonhosted.org"]],
  [/^cargo\b/, ["crates.io", "index.crates.io", "static.crates.io"]],
  [/^go\b/, ["proxy.golang.org", "sum.golang.org"]],
  [/^(?:mvn|gradle)\b/, ["repo.maven.apache.org", "repo1.maven.org", "plugins.gradle.org"]],
  [/^(?:gem|bundle)\b/, ["rubygems.org", "index.rubygems.org"]],
  [/^gh\b/, ["github.com", "api.github.com"]],
];

/**
 * The call to attribute a connection to: the newest open call that explains the host. Failing that it is the newest
 * open call, unless the host is one that the client itself uses.
 */
export function callBehind(host: string, activity: Activity | undefined, expected: Expected): OpenCall | undefined {
  const asking = activity?.calls.findLast((call) => accountsFor(call, host, expected));
  return asking ?? (isNamed(expected.client, host) ? undefined : activity?.calls.at(-1));
}

/** Without a hook there are no calls, and so only a blocked connection stands out. */
export function unexplained(
  { host, isBlocked }: { host: string; isBlocked: boolean },
  activity: Activity | undefined,
  expected: Expected,
): Unexplained | undefined {
  const isAskedFor = activity?.calls.some((call) => accountsFor(call, host, expected));
  if (!isAskedFor && isNamed(expected.client, host)) return undefined;
  if (!activity?.calls.length && isNamed(expected.updates, host)) return undefined;
  if (isBlocked) return "connection_blocked";
  if (!activity || isAskedFor) return undefined;
  if (activity.calls.length === 0) return "traffic_while_idle";
  return isAmong(activity.named, host) ? undefined : "host_unnamed";
}

function accountsFor({ hosts, commands }: OpenCall, host: string, { remotes }: Expected): boolean {
  const implied = [...registries, [/^git\b/, remotes] as const].flatMap(([programs, usual]) =>
    commands.some((command) => programs.test(command)) ? usual : [],
  );
  return isAmong([...hosts, ...implied], host);
}

function isAmong(hosts: readonly string[], host: string): boolean {
  return hosts.some((one) => spellingsOf(host).includes(canonicalHost(one) ?? one));
}
