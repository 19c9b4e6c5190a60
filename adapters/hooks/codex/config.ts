// The settings in Codex's TOML files that keep it from running a hook.
import { parse } from "smol-toml";
import { objectOf } from "../tools.js";

/**
 * A file that is not valid TOML counts as empty. Codex refuses to start with one, so it cannot disable a hook
 * unnoticed.
 */
function valuesOf(toml: string): Record<string, unknown> {
  try {
    return parse(toml);
  } catch {
    return {};
  }
}

/** Whether `features.hooks`, or its older name `codex_hooks`, is false. */
export function turnsHooksOff(toml: string): boolean {
  const { hooks, codex_hooks: older } = objectOf(valuesOf(toml).features);
  return hooks === false || older === false;
}

export const allowsOnlyManagedHooks = (toml: string): boolean => valuesOf(toml).allow_managed_hooks_only === true;
