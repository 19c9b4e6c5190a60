import { passphraseVariable } from "../../ledger/vault/key.js";
import { vendors } from "../vendors/list.js";
import { withPythonSdk } from "./python-path.js";
import type { Variables } from "./variables.js";

type Env = NodeJS.ProcessEnv;

/** A shorter key is a placeholder such as "ollama", which other variables may hold by chance. */
const shortestKey = 12;

/** The shell's environment with `variables` over it, and without the vault's passphrase or any copy of `keys`. */
export function childEnvironment(shell: Env, variables: Variables, keys: readonly string[]): Env {
  const isKey = (value = ""): boolean => value.length >= shortestKey && keys.includes(value.trim());
  const kept = Object.entries(shell).filter(([name, value]) => name !== passphraseVariable && !isKey(value));
  return withPythonSdk({ ...Object.fromEntries(kept), ...pastProxy(shell), ...variables });
}

/** What the child could print that must not be stored, though it may not look like a secret. */
export function secretsIn(shell: Env): string[] {
  const keyNames = vendors.flatMap(({ sources, secretVariables = [] }) => [
    ...sources.map(({ key }) => key),
    ...secretVariables,
  ]);
  const keys = keyNames.map((name) => shell[name]?.trim() ?? "").filter((key) => key.length >= shortestKey);
  return [...keys, shell[passphraseVariable] ?? ""].filter(Boolean);
}

/** A proxy cannot reach our loopback, and must not see the lease. */
function pastProxy(shell: Env): Variables {
  if (!Object.keys(shell).some((name) => /^(https?|all)_proxy$/i.test(name))) return {};
  const exempt = shell.no_proxy ?? shell.NO_PROXY;
  const hosts = exempt === "*" ? exempt : [exempt, "127.0.0.1"].filter(Boolean).join(",");
  return { no_proxy: hosts, NO_PROXY: hosts };
}
